"""The least and the most that dgrn takes. Shapes are checked before values are read, where a format allows."""

from dgrn.errors import InputError

MIN_GENES = 2
MIN_SAMPLES = 6  # with fewer, more than 1% of unrelated gene pairs correlate perfectly by chance
MIN_REPLICATES = 2  # samples of a condition, from which a prior can rank drivers
MIN_TIMES = 3

MAX_GENES = 1_000_000
MAX_SAMPLES = 200_000  # in one condition, after cells are summed
MAX_CELLS = 50_000_000  # in a file, before they are summed
MAX_VALUES = 4_000_000_000  # genes x samples of one condition, after filters
MAX_TIMES = 10_000  # in one experiment
MAX_EXPERIMENTS = 1_000
MAX_EDGES = 100_000_000  # rows of an edge table
MAX_TEXT_CELLS = 1_000_000_000  # rows x columns of an edge table or a sample sheet
MAX_WORKSHEET = 50_000_000  # cells, up to the last that is used
MAX_LINE = 30_000_000  # characters: a million cells' names
MAX_PREAMBLE = 10_000  # lines of comments, and empty ones


def check_limit(count: int, limit: int, what: str, label: str, remedy: str = "") -> None:
    """Refuse a count that is past its limit."""
    if count > limit:
        raise InputError(f"There are {count:,} {what} in {label}; the limit is {limit:,}. {remedy}".strip())


def check_shape(genes: int, samples: int, label: str) -> None:
    """Refuse a matrix that no option could bring within the limits."""
    check_limit(genes, MAX_GENES, "genes", label)
    check_limit(samples, MAX_CELLS, "cells or samples", label)


def check_enough(count: int, least: int, noun: str, label: str, remedy: str = "") -> None:
    """Refuse a count that is too small for a result to mean anything."""
    if count < least:
        found = f"is only 1 {noun}" if count == 1 else f"are only {count} {noun}s"
        raise InputError(f"There {found} in {label}; at least {least} {noun}s are needed. {remedy}".strip())
