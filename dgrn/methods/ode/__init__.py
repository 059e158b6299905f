"""The ODE subnetwork search: signed edges from time courses."""
