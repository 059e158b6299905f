"""Gene regulatory network inference at genome scale."""
