"""Double OT: the network within and between two conditions."""
