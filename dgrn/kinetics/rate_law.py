"""The rate law, equations 1 and 2 of Thiagarajan et al. (2017), for both searches, the simulator and predictions.

    dx/dt = r0 (A^n + e + s+) / (1 + A^n + e + s+ + I^n + s-) - d x

A and I are the sums of x / K over a gene's activators and inhibitors, n is the Hill coefficient and e the basal term.
A stimulus either helps (s+) or opposes (s-). All but ``transcription`` compile into kernels.
"""

import numpy as np

from dgrn.device.lanes import Value, exp, f32, log, maximum, minimum

TINY = 1e-12  # keeps products clear of subnormal numbers, which are slow
LEAST_DRIVE = 1e-7  # does the same for a fourth power
LARGEST_EXPONENT = 60  # leaves room in single precision for one more factor


def _all_states(active: Value, blocked: Value) -> Value:
    """The promoter is active, blocked or idle, and idle weighs 1."""
    return active + blocked + 1.0


def occupancy(active: Value, blocked: Value) -> Value:
    """Equation 2 over r0. `active` is A^n + e + s+ and `blocked` is I^n + s-."""
    return active / _all_states(active, blocked)


def occupancy_slopes(active: Value, blocked: Value, weight: Value) -> tuple:
    """`occupancy`, its derivative by `active`, and minus its derivative by `blocked`, each times `weight`."""
    inverse = 1.0 / _all_states(active, blocked)
    part = inverse * weight
    return active * part, (blocked + 1.0) * inverse * part, active * part * inverse


def hill_power(x: Value, hill: float) -> Value:
    """x^hill, in a kernel."""
    positive = maximum(x, LEAST_DRIVE)
    square = positive * positive
    if hill == 4:
        return square * square
    if hill == 2:
        return square
    return exp(log(positive) * hill)


def hill_slope(x: Value, hill: float) -> Value:
    """x^(hill - 1), in a kernel: the power over x, and its derivative over `hill`."""
    result = x * x * x
    if hill == f32(1):
        result = x * f32(0) + f32(1)
    elif hill == f32(2):
        result = x
    elif hill == f32(3):
        result = x * x
    elif hill != f32(4):
        result = exp(minimum(log(maximum(x, f32(TINY))) * (hill - f32(1)), f32(LARGEST_EXPONENT)))
    return maximum(result, f32(TINY))


def transcription(activation: Value, inhibition: Value, basal: Value, stimulus: Value, hill: float) -> np.ndarray:
    """The share of r0 at which genes are transcribed, on NumPy arrays that broadcast.

    `activation` and `inhibition` are A and I, `basal` is e, and `stimulus` is s+ where positive and -s- where negative.
    """
    return occupancy(activation**hill + basal + np.maximum(stimulus, 0), inhibition**hill + np.maximum(-stimulus, 0))
