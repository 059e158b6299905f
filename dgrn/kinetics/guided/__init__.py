"""The guided search: Gibbs sampling over each gene's regulators, in which every candidate is fitted at every step.

``noise``, ``profiles`` and ``problem`` prepare the data. In the kernel, ``model`` takes 32 models over one gap,
``filtering`` makes residuals of that, ``fit`` weighs the models, and ``walk`` moves between them. ``ensemble`` launches
it and counts edges, and ``settings`` chooses what the user left open.
"""
