"""Pictures of a run: one HTML page, and matplotlib figures."""
