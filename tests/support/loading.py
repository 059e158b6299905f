"""The methods' readers, with keywords."""

from dgrn.data.options.conditions import ConditionOptions
from dgrn.data.options.series import SeriesOptions
from dgrn.io.time_courses import read_time_courses
from dgrn.io.two_conditions import read_conditions
from dgrn.options import takes

load_time_courses = takes(SeriesOptions)(read_time_courses)


def load_conditions(*sources, fused=False, prior_regulators=None, **keywords):
    read = takes(ConditionOptions)(
        lambda options: read_conditions(options, fused=fused, prior_regulators=prior_regulators)
    )
    return read(*sources, **keywords)
