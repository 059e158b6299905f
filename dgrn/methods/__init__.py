"""The methods, each written as its algorithm reads."""
