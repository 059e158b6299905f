"""The guided search: Gibbs sampling over each gene's regulators, in which every candidate is fitted at every step.

``noise`` and ``profiles`` prepare the data, ``model`` and ``fit`` weigh 32 models at a time, ``walk`` is the kernel
that moves between them, ``ensemble`` launches it and counts edges, and ``settings`` chooses what the user left open.
"""
