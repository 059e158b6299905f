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
    i32,
    lane,
    largest,
    load,
    log,
    maximum,
    minimum,
    next_lane,
    own,
    prefetch,
    store,
    total,
)

LOG_FLOOR = -70.0  # entries this far below their row's largest are raised to it, clear of float32's underflow
ROW_GROUP, ROW_BLOCK, STRIP = 4, 256, 512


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


def _update(row: int, parts: Value, peaks: Array, mass: Array, slack: float, log_sums: Array, u: Array) -> None:
    """Sinkhorn's update for one row: its new scaling, in the tile's units."""
    whole = total(parts)
    log_sum = log(whole) + peaks[row]
    log_sums[row] = log_sum
    u[row] = mass[row] * exp(slack * log_sum) / whole


def scale_rows(
    group: int, tile: Array, peaks: Array, mass: Array, slack: float, v: Array, log_sums: Array, u: Array
) -> None:
    """K v and the update of u, for a group of rows."""
    row, width = group * ROW_GROUP, i32(tile.shape[1])
    s0, s1, s2, s3 = f32(0), f32(0), f32(0), f32(0)
    for column in range(0, width, LANES):
        prefetch(tile[row], 4 * width + 2 * column)
        prefetch(tile[row], 4 * width + 2 * column + LANES)
        weight = load(v, column)
        s0 += load(tile[row], column) * weight
        s1 += load(tile[row + 1], column) * weight
        s2 += load(tile[row + 2], column) * weight
        s3 += load(tile[row + 3], column) * weight
    _update(row, s0, peaks, mass, slack, log_sums, u)
    _update(row + 1, s1, peaks, mass, slack, log_sums, u)
    _update(row + 2, s2, peaks, mass, slack, log_sums, u)
    _update(row + 3, s3, peaks, mass, slack, log_sums, u)


def _column_sums(tile: Array, u: Array, first: int, rows: int, column: int) -> Value:
    """K' u over some rows, for ``LANES`` columns."""
    sums = f32(0)
    for k in range(rows):
        sums += u[first + k] * load(tile[first + k], column)
    return sums


def sum_columns(item: int, tile: Array, u: Array, parts: Array) -> None:
    """After ``scale_rows``, where there are thousands of warps to feed: a part for each block of rows."""
    strips = i32(tile.shape[1]) // LANES
    block, column = item // strips, item % strips * LANES
    rows = min(ROW_BLOCK, i32(tile.shape[0]) - block * ROW_BLOCK)
    store(parts[block], column, _column_sums(tile, u, block * ROW_BLOCK, rows, column))


def sweep_in_cache(
    group: int, tile: Array, peaks: Array, mass: Array, slack: float, v: Array, log_sums: Array, u: Array, sums: Array
) -> None:
    """Both steps at once, where groups run in turn: rows are read from memory once, while the next are fetched."""
    scale_rows(group, tile, peaks, mass, slack, v, log_sums, u)
    row, width = group * ROW_GROUP, i32(tile.shape[1])
    for column in range(0, width, LANES):
        prefetch(tile[row], 6 * width + 2 * column)
        prefetch(tile[row], 6 * width + 2 * column + LANES)
        store(sums, column, load(sums, column) + _column_sums(tile, u, row, ROW_GROUP, column))


def select_entries(
    item: int,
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
    """Append (row, column) and log score of a row strip's entries that reach ``least``. ``found`` counts them all."""
    strips = (genes + STRIP - 1) // STRIP
    row, first = item // strips, item % strips * STRIP
    line = tile[row]
    bar = exp(minimum(least - offsets[row], 80.0)) * f32(0.999)  # a cheap first test, before any logarithm
    stop, highest = min(first + STRIP, genes), f32(0)
    for column in range(first, stop, LANES):
        prefetch(line, column + 2 * STRIP)
        highest = maximum(highest, load(line, column) * load(weights, column))
    if largest(highest) < bar:
        return
    for column in range(first, stop, LANES):
        entry = load(line, column) * load(weights, column)
        if largest(entry) >= bar:
            log_score = log(maximum(entry, 1.2e-38)) + offsets[row]
            taken = (log_score >= least) & (lane() + column < genes) & (lane() + column != itself[row])
            k = next_lane(taken, 0)
            while k < LANES:
                place = add_at(found, 0, 1)
                if place < log_scores.shape[0]:
                    places[place, 0] = row
                    places[place, 1] = column + k
                    log_scores[place] = own(log_score, k)
                k = next_lane(taken, k + 1)
