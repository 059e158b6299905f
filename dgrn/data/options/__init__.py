"""The options for reading and preparing expression data."""
