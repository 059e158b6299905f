"""What can be done with a finished run, given as a Network or as its folder."""
