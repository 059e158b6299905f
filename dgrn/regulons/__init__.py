"""Regulators and their targets as a whole: activities, and which of them changed. Arrays in, arrays out."""
