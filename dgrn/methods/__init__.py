"""The methods, a package each: its options, its algorithm, its result, and what it needs of a machine."""
