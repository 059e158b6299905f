"""From the user's sources to validated conditions."""

from dgrn.data.comparison import split_conditions
from dgrn.data.conditions import Conditions, make_conditions
from dgrn.data.options.conditions import ConditionOptions
from dgrn.data.orientation import check_orientation
from dgrn.io.lists import read_names
from dgrn.io.load import annotated, read_studies


def read_conditions(options: ConditionOptions) -> Conditions:
    """Read and check two conditions: two sources, or one whose samples are annotated with their condition."""
    before, after, paired = options.before, options.after, options.paired
    listed = None if options.regulators is None else read_names(options.regulators)
    sources = [before] if after is None else [before, after]
    defaults = ["the matrix"] if after is None else ["the before table", "the after table"]
    tables = read_studies(sources, defaults, options)
    check_orientation(tables)
    tables = split_conditions(annotated(tables, options), paired, options)
    return make_conditions(tables, paired, listed, options.equal_mass, options)
