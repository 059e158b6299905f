"""From the user's sources to validated time courses."""

from dgrn.data import limits
from dgrn.data.courses import TimeCourses, make_time_courses
from dgrn.data.experiments import split_series
from dgrn.data.options.series import SeriesOptions
from dgrn.data.times import orient_series
from dgrn.errors import InputError
from dgrn.io.lists import read_names
from dgrn.io.load import annotated, read_studies


def read_time_courses(options: SeriesOptions) -> TimeCourses:
    """Read and check time courses: one source or a list, each holding one experiment or several."""
    series = options.series
    sources = list(series) if isinstance(series, list | tuple) else [series]
    if not sources:
        raise InputError("No time course was given.")
    limits.check_limit(len(sources), limits.MAX_EXPERIMENTS, "experiments", "the input")
    listed = [None if names is None else read_names(names) for names in (options.regulators, options.targets)]
    tables = read_studies(sources, [f"experiment {number}" for number in range(1, len(sources) + 1)], options)
    if options.sample_sheet is None:
        tables = [orient_series(table, options) for table in tables]
    experiments = [one for table in annotated(tables, options) for one in split_series(table, options)]
    return make_time_courses(experiments, listed[0], listed[1], options)
