"""Kernels for equations 1 and 2, a model to each lane.

The regulators are data, so equation 1 is linear in the target:
x(t + h) = exp(-d h) x(t) + the integral over s of exp(-d (h - s)) r(t + s).
That integral is taken exactly against a quadratic through r on each panel: fourth order, and stable for any d.
"""

from dgrn.device.lanes import LANES, Array, Value, exp, f32, gather, i32, load, maximum, slot, store, where
from dgrn.kinetics.rate_law import hill_power, occupancy

# A model's parameters, as logarithms: r0, d, e, then 1 / K for each regulator.
RATE, DECAY, STIMULUS, BINDING = 0, 1, 2, 3


def _share(activation: Value, inhibition: Value, stimulus: Value, hill: float) -> Value:
    return occupancy(hill_power(activation, hill) + stimulus, hill_power(inhibition, hill))


def panel_weights(z: Value) -> tuple[Value, Value, Value, Value]:
    """exp(-z), and the weights of a quadratic's start, middle and end in the mean of exp(-z (1 - s)) r(s)."""
    # m_k is the mean of s^k exp(-z (1 - s)). Recur upward for large z, and down from a series for small.
    fade = exp(-z)
    up0 = (1.0 - fade) / z
    up1 = (1.0 - up0) / z
    tail = 1 / 360 - z * (1 / 2520 - z * (1 / 20160 - z * (1 / 181440 - z * (1 / 1814400))))
    m2 = where(z < 1.0, 1 / 3 - z * (1 / 12 - z * (1 / 60 - z * tail)), (1.0 - 2.0 * up1) / z)
    m1 = where(z < 1.0, 0.5 - 0.5 * z * m2, up1)
    m0 = where(z < 1.0, 1.0 - z * m1, up0)
    return fade, 2.0 * m2 - 3.0 * m1 + m0, 4.0 * (m1 - m2), 2.0 * m2 - m1


def fetch_inputs(inputs: Array, members: Array, size: int, profiles: Array) -> None:
    """Copy the lanes' regulators side by side, once for all the solves of a model. Members are +-(regulator + 1)."""
    for term in range(size):
        member = load(members, term * LANES)
        regulator = maximum(maximum(member, -member) - 1, 0)
        for knot in range(i32(inputs.shape[0])):
            store(profiles, (knot * size + term) * 2 * LANES, gather(inputs[knot, 0], regulator))
            store(profiles, ((knot * size + term) * 2 + 1) * LANES, gather(inputs[knot, 1], regulator))


def _drive(profiles: Array, bindings: Array, size: int, knot: int) -> tuple[Value, Value, Value, Value]:
    """Value and slope of the sums of x / K at a knot, for activators and then inhibitors."""
    a, da, i, di = f32(0), f32(0), f32(0), f32(0)
    for term in range(size):
        binding = load(bindings, term * LANES)
        activating = maximum(binding, 0.0)
        inhibiting = activating - binding
        value = load(profiles, (knot * size + term) * 2 * LANES)
        slope = load(profiles, ((knot * size + term) * 2 + 1) * LANES)
        a += activating * value
        da += activating * slope
        i += inhibiting * value
        di += inhibiting * slope
    return a, da, i, di


def _cubic(start: Value, start_slope: Value, end: Value, end_slope: Value, reach: float) -> tuple[Value, Value, Value]:
    """The Hermite cubic's coefficients of s, s^2 and s^3, for s in 0..1."""
    first, last, rise = start_slope * reach, end_slope * reach, end - start
    return first, 3.0 * rise - 2.0 * first - last, first + last - 2.0 * rise


def solve(
    parameters: Array,
    members: Array,
    size: int,
    profiles: Array,
    bindings: Array,
    pieces: Array,
    goal: Array,
    start: int,
    hill: float,
    path: Array,
) -> Value:
    """Integrate from the target's first observation, and return the mean squared error.

    ``bindings`` is scratch. The value at each knot goes to ``path`` unless that is empty.
    """
    rate, decay = exp(load(parameters, RATE * LANES)), exp(load(parameters, DECAY * LANES))
    stimulus = exp(load(parameters, STIMULUS * LANES))
    for term in range(size):
        member, binding = load(members, term * LANES), exp(load(parameters, (BINDING + term) * LANES))
        store(bindings, term * LANES, where(member > 0, binding, where(member < 0, -binding, 0.0)))

    a, da, i, di = _drive(profiles, bindings, size, start)
    r = _share(a, i, stimulus, hill)
    x, error = goal[0, start], f32(0)
    step, fade, w0, w1, w2 = f32(0), f32(0), f32(0), f32(0), f32(0)
    for knot in range(start + 1, i32(pieces.shape[0])):
        if pieces[knot, 1] != step:
            step = pieces[knot, 1]
            fade, w0, w1, w2 = panel_weights(decay * step)
            w0, w1, w2 = w0 * rate * step, w1 * rate * step, w2 * rate * step
        a_end, da_end, i_end, di_end = _drive(profiles, bindings, size, knot)
        a1, a2, a3 = _cubic(a, da, a_end, da_end, pieces[knot, 2])
        i1, i2, i3 = _cubic(i, di, i_end, di_end, pieces[knot, 2])
        half, s = f32(0.5) / pieces[knot, 0], f32(0)
        for _ in range(i32(pieces[knot, 0])):
            s += half
            middle = _share(a + s * (a1 + s * (a2 + s * a3)), i + s * (i1 + s * (i2 + s * i3)), stimulus, hill)
            s += half
            end = _share(a + s * (a1 + s * (a2 + s * a3)), i + s * (i1 + s * (i2 + s * i3)), stimulus, hill)
            x = fade * x + (w0 * r + w1 * middle + w2 * end)
            r = end
        a, da, i, di = a_end, da_end, i_end, di_end
        miss = x - goal[0, knot]
        error += goal[1, knot] * miss * miss
        if path.shape[0] > 0:
            store(path, knot * LANES, x)
    return error


def solve_models(
    item: int,
    targets: Array,
    parameters: Array,
    members: Array,
    inputs: Array,
    pieces: Array,
    goals: Array,
    starts: Array,
    hill: float,
    profiles: Array,
    bindings: Array,
    errors: Array,
    paths: Array,
) -> None:
    """Errors and trajectories of given models: ``LANES`` of them for the item's target."""
    size, target = i32(members.shape[1] // LANES), targets[item]
    fetch_inputs(inputs, members[item], size, profiles[slot()])
    store(paths[item], starts[target] * LANES, goals[target, 0, starts[target]])
    error = solve(
        parameters[item],
        members[item],
        size,
        profiles[slot()],
        bindings[slot()],
        pieces,
        goals[target],
        starts[target],
        hill,
        paths[item],
    )
    store(errors[item], 0, error)
