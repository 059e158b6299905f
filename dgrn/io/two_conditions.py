"""From the user's sources to validated conditions."""

from collections.abc import Sequence

from dgrn.data.conditions import Conditions, make_conditions
from dgrn.data.options.conditions import ConditionOptions
from dgrn.io.lists import read_names
from dgrn.io.load import read_studies


def read_conditions(
    options: ConditionOptions, *, fused: bool = False, prior_regulators: Sequence[str] | None = None
) -> Conditions:
    """Read and check two sources, or one whose samples may be annotated with their condition.

    Without `fused`, the result suits the paper's cost. `prior_regulators` are the regulators unless the options
    list some, and say that there is a prior, which makes very few samples enough.
    """
    listed = None if options.regulators is None else read_names(options.regulators, options)
    sources = [options.before] if options.after is None else [options.before, options.after]
    defaults = ["the matrix"] if options.after is None else ["the before table", "the after table"]
    return make_conditions(read_studies(sources, defaults, options), options, fused, listed, prior_regulators)
