"""The search as the paper gives it: random subnetworks, annealed fits, a fixed threshold, binomial tests."""
