"""Kernels over one tile: whole rows of the regulators x genes matrix, padded to multiples of ``LANES``.

``products`` is a tile of rank products, which two scale vectors turn into Spearman's r.
"""

from dgrn.device.lanes import (
    LANES,
    Array,
    Value,
    add_at,
    exp,
    f32,
    fabs,
    first_lane,
    i32,
    largest,
    last_lane,
    load,
    log,
    maximum,
    minimum,
    own,
    store,
    total,
)

LOG_FLOOR = -70.0  # entries this far below their row's largest are raised to it, clear of float32's underflow
ROW_GROUP = 4


def weakest_in_row(row: int, products: Array, row_scale: Array, column_scale: Array, weakest: Array) -> None:
    """The row's least |r|."""
    line = products[row]
    least = fabs(load(line, 0)) * load(column_scale, 0)
    for column in range(0, i32(products.shape[1]), LANES):
        least = minimum(least, fabs(load(line, column)) * load(column_scale, column))
    weakest[row] = -largest(-least) * row_scale[row]


def cost_row(row: int, products: Array, row_scale: Array, column_scale: Array, span: float, cost: Array) -> None:
    """The cost (1 - |r|) / span."""
    for column in range(0, i32(products.shape[1]), LANES):
        strength = fabs(load(products[row], column)) * load(column_scale, column) * row_scale[row]
        store(cost[row], column, maximum(1.0 - strength, 0.0) * (f32(1) / span))


def gibbs_row(
    row: int, tile: Array, row_scale: Array, column_scale: Array, sharpness: float, base: Array, peaks: Array
) -> None:
    """Turn products into exp(sharpness (|r| - 1) + base - peak) in place, where the row's peak makes its largest 1."""
    line = tile[row]
    gain = row_scale[row] * sharpness
    highest = load(base, 0)
    for column in range(0, i32(tile.shape[1]), LANES):
        highest = maximum(highest, fabs(load(line, column)) * load(column_scale, column) * gain + load(base, column))
    peak = largest(highest)
    for column in range(0, i32(tile.shape[1]), LANES):
        power = fabs(load(line, column)) * load(column_scale, column) * gain + load(base, column)
        store(line, column, exp(maximum(power - peak, LOG_FLOOR)))
    peaks[row] = peak - sharpness


def _row_weight(row: int, parts: Value, peaks: Array, mass: Array, slack: float, log_sums: Array) -> Value:
    """Sinkhorn's update for one row: its new scaling, in the tile's units."""
    whole = total(parts)
    log_sum = log(whole) + peaks[row]
    log_sums[row] = log_sum
    return mass[row] * exp(slack * log_sum) / whole


def sweep_rows(
    item: int,
    rows: int,
    tile: Array,
    peaks: Array,
    mass: Array,
    slack: float,
    weights: Array,
    log_sums: Array,
    column_sums: Array,
) -> None:
    """K v, the update of u, and K' u for ``rows`` rows, with one read of the tile from memory.

    One loop sums a group of rows as it arrives and adds the previous group, still in cache, to the columns.
    """
    first = item * rows
    stop = min(first + rows, i32(tile.shape[0]))
    out = column_sums[item]
    u0, u1, u2, u3 = f32(0), f32(0), f32(0), f32(0)
    for column in range(0, i32(tile.shape[1]), LANES):
        store(out, column, f32(0))
    for row in range(first, stop + ROW_GROUP, ROW_GROUP):
        ahead = min(row, stop - ROW_GROUP)
        behind = max(row - ROW_GROUP, first)
        s0, s1, s2, s3 = f32(0), f32(0), f32(0), f32(0)
        for column in range(0, i32(tile.shape[1]), LANES):
            v = load(weights, column)
            s0 += load(tile[ahead], column) * v
            s1 += load(tile[ahead + 1], column) * v
            s2 += load(tile[ahead + 2], column) * v
            s3 += load(tile[ahead + 3], column) * v
            added = u0 * load(tile[behind], column) + u1 * load(tile[behind + 1], column)
            added += u2 * load(tile[behind + 2], column) + u3 * load(tile[behind + 3], column)
            store(out, column, load(out, column) + added)
        u0 = _row_weight(ahead, s0, peaks, mass, slack, log_sums)
        u1 = _row_weight(ahead + 1, s1, peaks, mass, slack, log_sums)
        u2 = _row_weight(ahead + 2, s2, peaks, mass, slack, log_sums)
        u3 = _row_weight(ahead + 3, s3, peaks, mass, slack, log_sums)


def select_in_row(
    row: int,
    tile: Array,
    offsets: Array,
    itself: Array,
    weights: Array,
    genes: int,
    least: float,
    found: Array,
    places: Array,
    log_scores: Array,
) -> None:
    """Append (row, column) and log score of each entry that reaches ``least``. ``found`` counts past the room."""
    line = tile[row]
    bar = exp(minimum(least - offsets[row], 80.0)) * f32(0.999)  # a cheap first test, before any logarithm
    for column in range(0, i32(tile.shape[1]), LANES):
        entry = load(line, column) * load(weights, column)
        if largest(entry) >= bar:
            log_score = log(maximum(entry, 1.2e-38)) + offsets[row]
            for k in range(first_lane(), last_lane()):
                if own(log_score, k) >= least and column + k < genes and column + k != itself[row]:
                    place = add_at(found, 0, 1)
                    if place < log_scores.shape[0]:
                        places[place, 0] = row
                        places[place, 1] = column + k
                        log_scores[place] = own(log_score, k)
