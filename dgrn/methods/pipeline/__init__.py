"""Double OT, then the ODE search with its result as the prior."""
