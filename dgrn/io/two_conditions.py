"""From the user's sources to validated conditions."""

from typing import Any

from dgrn.data.comparison import split_conditions
from dgrn.data.conditions import Conditions, make_conditions
from dgrn.data.options.conditions import ConditionOptions
from dgrn.data.orientation import check_orientation
from dgrn.io.lists import read_names
from dgrn.io.load import annotated, read_studies


def load_conditions(
    before: Any,
    after: Any = None,
    *,
    paired: bool | None = None,
    regulators: Any = None,
    equal_mass: bool = False,
    **reading: Any,
) -> Conditions:
    """Read and check two conditions: two sources, or one whose samples are annotated with their condition.

    A source is a path, a genes x samples DataFrame or an AnnData object. `reading` takes the fields of
    `ConditionOptions`. `equal_mass` says that mean expression will not be used as mass, so may be negative.
    """
    options = ConditionOptions.of(reading)
    listed = None if regulators is None else read_names(regulators)
    sources = [before] if after is None else [before, after]
    defaults = ["the matrix"] if after is None else ["the before table", "the after table"]
    tables = read_studies(sources, defaults, options)
    check_orientation(tables)
    tables = split_conditions(annotated(tables, options), paired, options)
    return make_conditions(tables, paired, listed, equal_mass, options)
