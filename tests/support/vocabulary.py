"""A kernel that uses every word of the vocabulary, checked against NumPy."""

import numpy as np

from dgrn.device import get_device
from dgrn.device.lanes import (
    LANES,
    add_at,
    exp,
    f32,
    fabs,
    first_lane,
    floor,
    gather,
    i32,
    lane,
    largest,
    last_lane,
    load,
    log,
    maximum,
    minimum,
    next_lane,
    own,
    pick,
    prefetch,
    slot,
    sqrt,
    store,
    sync,
    total,
    where,
)


def both(x):
    return exp(x), log(fabs(x))


def everything(item, x, out, scratch, positives):
    start = item * LANES
    prefetch(x, start + LANES)
    v = load(x, start)
    power, logarithm = both(v)
    store(out[0], start, power)
    store(out[1], start, logarithm)
    store(out[2], start, where((v > 0) & ~(v > 9), sqrt(fabs(v)), -floor(v)) / 2)
    store(out[3], start, minimum(maximum(v, -1), 2.5) + f32(i32(v)))
    store(out[4], start, total(v) + largest(v) + pick(v, 3))
    store(scratch[slot()], 0, v)
    sync()
    store(out[5], start, gather(scratch[slot()], LANES - 1 - lane()))
    running = f32(0)
    for step in range(3):
        running += v * f32(step)
    store(out[6], start, running + exp(f32(item & 1)) + log(f32(item + 1)))
    for k in range(first_lane(), last_lane()):
        if own(v, k) > 0:
            add_at(positives, 0, 1)
    j = next_lane(v > 0, 0)
    while j < LANES:
        add_at(positives, 1, j + 1)
        j = next_lane(v > 0, j + 1)


def check_vocabulary(name):
    device, items = get_device(name), 200
    x = np.random.default_rng(0).uniform(-80, 80, items * LANES).astype(np.float32)
    slots = min(device.slots(items), 7)
    out, positives = device.empty(7, x.size), device.xp.zeros(2, np.int32)
    device.launch(everything, items, device.put(x), out, device.empty(slots, LANES), positives, slots=slots)
    out, rows, item = device.get(out), x.reshape(items, LANES).astype(float), np.arange(x.size) // LANES
    np.testing.assert_allclose(out[0], np.exp(rows.ravel()), rtol=4e-7)
    np.testing.assert_allclose(out[1], np.log(abs(rows.ravel())), rtol=4e-7, atol=1e-7)
    np.testing.assert_allclose(out[2], np.where((x > 0) & (x <= 9), abs(x) ** 0.5, -np.floor(x)) / 2, rtol=1e-6)
    np.testing.assert_allclose(out[3], x.clip(-1, 2.5) + np.trunc(x), rtol=1e-6)
    np.testing.assert_allclose(out[4], (rows.sum(1) + rows.max(1) + rows[:, 3])[item], atol=1e-3)
    np.testing.assert_array_equal(out[5], rows[:, ::-1].ravel())
    np.testing.assert_allclose(out[6], 3 * x + np.exp(item & 1) + np.log(item + 1), atol=1e-4)
    assert int(positives[0]) == (x > 0).sum()
    assert int(positives[1]) == ((rows > 0) * np.arange(1, LANES + 1)).sum()
