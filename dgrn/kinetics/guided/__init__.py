"""The guided search: Gibbs sampling over each gene's regulators, in which every candidate is weighed at every step.

``problem`` prepares the data. In the kernel, ``model`` takes 32 models over one gap, ``filtering`` makes residuals of
that, ``fit`` weighs the models, ``screen`` estimates those that are not fitted, and ``walk`` moves between them.
``launch`` starts it, in ``waves`` of chains that ``ensemble`` reduces. ``settings``, ``forms``, ``priors`` and ``hubs``
choose what it is told, and ``search`` weighs what it finds against an ``unmeasured`` input.
"""
