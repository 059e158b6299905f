"""Kernels that turn tiles of products into the fused cost's strengths. Tiles are padded to multiples of ``LANES``."""

from typing import NamedTuple

from dgrn.device.lanes import (
    LANES,
    Array,
    Value,
    exp,
    f32,
    fabs,
    gather,
    i32,
    load,
    log,
    maximum,
    minimum,
    store,
    where,
)

# Opposed genes are more often two programmes that exclude each other than a repressor and its target.
NEGATIVE = 0.7
MOST_LOST = 0.12  # of a negative r, which is odds of about 1 to 3: a strong one is repression all the same
SHARPNESS = 10.0  # a correlation that is higher by 1 / SHARPNESS makes an edge e times as likely
GUIDED_SPAN = 2.0  # with a prior, masses span more, so strengths are divided by this to stay within 0..1
LARGEST_MASS = 50.0  # with a prior, an edge's mass stays below this; it is the mass of strength 1


class Factors(NamedTuple):
    """What multiplies the products of each regulator, or of each target. All are float32 vectors."""

    change: Array  # the profile's last column
    pooled: Array
    before: Array  # for a link in the first condition alone
    after: Array
    across: Array
    changed: Array  # added to the strength across


def _opposed(r: Value) -> Value:
    return maximum(r * f32(-NEGATIVE), -r - MOST_LOST)


def _strength(r: Value) -> Value:
    return maximum(r, _opposed(r))


def one_condition(row: int, tile: Array, sources: Factors, targets: Factors) -> None:
    """Products become strengths, in place."""
    line, scale = tile[row], sources.pooled[row]
    for column in range(0, i32(tile.shape[1]), LANES):
        store(line, column, _strength(load(line, column) * load(targets.pooled, column) * scale))


def two_conditions(row: int, tile: Array, later: Array, sources: Factors, targets: Factors) -> None:
    """The first condition's products become the best of three strengths: in both conditions, or in either alone."""
    line, other = tile[row], later[row]
    change, pooled, before, after = sources.change[row], sources.pooled[row], sources.before[row], sources.after[row]
    for column in range(0, i32(tile.shape[1]), LANES):
        first, second = load(line, column), load(other, column)
        both = (first + second + load(targets.change, column) * change) * load(targets.pooled, column) * pooled
        first, second = first * load(targets.before, column) * before, second * load(targets.after, column) * after
        highest, lowest = maximum(both, maximum(first, second)), minimum(both, minimum(first, second))
        store(line, column, maximum(highest, _opposed(lowest)))


def raise_by_across(row: int, tile: Array, products: Array, sources: Factors, targets: Factors) -> None:
    """Take the strength across the conditions where it is the greater."""
    line, scale, offset = tile[row], sources.across[row], sources.changed[row]
    for column in range(0, i32(tile.shape[1]), LANES):
        across = fabs(load(products[row], column)) * load(targets.across, column) * scale
        store(line, column, maximum(load(line, column), across + load(targets.changed, column) + offset))


def liken(row: int, tile: Array, unit: float, column_scale: Array) -> None:
    """Products of likenesses become weights of neighbours, in place."""
    line = tile[row]
    for column in range(0, i32(tile.shape[1]), LANES):
        power = (_strength(load(line, column) * unit) - 1.0) * f32(SHARPNESS)
        store(line, column, exp(power) * load(column_scale, column))


def weigh_links(row: int, tile: Array, slope: float, offset: float) -> None:
    """Products with a regulator's activity become log odds, in place."""
    line = tile[row]
    for column in range(0, i32(tile.shape[1]), LANES):
        store(line, column, _strength(load(line, column)) * slope + offset)


def blend(
    row: int,
    tile: Array,
    shares: Array,
    log_odds: Array,
    log_v: Array,
    base: Array,
    floor: Array,
    slopes: Array,
    guided: float,
) -> None:
    """The data's strengths become those of the mass that ``Guide`` describes."""
    line = tile[row]
    for column in range(0, i32(tile.shape[1]), LANES):
        plain, share = (load(line, column) - 1.0) * f32(SHARPNESS) + load(log_v, column), load(shares[row], column)
        power = load(log_odds[row], column) + plain * slopes[0] + log(share + base[row]) * slopes[1] + share * slopes[2]
        odds = exp(minimum(power, LARGEST_MASS - 2.0))
        believed = where(odds < 0.01, odds * (1.0 - odds * 0.5), log(1.0 + odds)) + floor[row]
        mass = (believed * guided + exp(plain) * (f32(1) - guided)) * f32(1 / LARGEST_MASS)
        store(line, column, maximum(log(maximum(mass, 1e-30)) * f32(1 / (GUIDED_SPAN * SHARPNESS)) + 1.0, 0.0))


def add_influence(
    fold: int, samples: Array, order: Array, starts: Array, first: Array, second: Array, half: Array, sums: Array
) -> None:
    """Add each sample's pull on the correlations of genes first[k] and second[k] to its fold's sums."""
    line = sums[fold]
    for sample in range(i32(starts[fold]), i32(starts[fold + 1])):
        values = samples[order[sample]]
        for edge in range(0, i32(line.shape[0]), LANES):
            x, y = gather(values, load(first, edge)), gather(values, load(second, edge))
            store(line, edge, load(line, edge) + x * y - load(half, edge) * (x * x + y * y))
