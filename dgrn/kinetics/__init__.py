"""The numerics of the ODE subnetwork search: arrays in, arrays out."""
