"""Synthetic data with a known network, as each paper makes it."""
