"""Where and how work runs: clusters, memory, progress and the run folder."""
