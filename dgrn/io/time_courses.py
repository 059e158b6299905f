"""From the user's sources to validated time courses."""

from typing import Any

from dgrn.data import limits
from dgrn.data.courses import TimeCourses, make_time_courses
from dgrn.data.experiments import Series, timed_samples, untimed_samples
from dgrn.data.options.reading import Reading
from dgrn.data.options.series import SeriesOptions
from dgrn.errors import InputError
from dgrn.io.lists import read_names
from dgrn.io.load import read_studies

# How a table is written holds for steady states and knock-outs too; what describes the courses' samples does not.
_SHARED = "encoding", "decimal", "gene_column", "gene_map", "measure", "empty_as_zero"


def read_time_courses(options: SeriesOptions) -> TimeCourses:
    """Read and check time courses: one source or a list, each holding one experiment or several."""
    series = options.series
    sources = list(series) if isinstance(series, list | tuple) else [series]
    if not sources:
        raise InputError("No time course was given.")
    limits.check_limit(len(sources), limits.MAX_EXPERIMENTS, "experiments", "the input")
    regulators, targets = (
        None if names is None else read_names(names, options) for names in (options.regulators, options.targets)
    )
    defaults = [f"experiment {number}" for number in range(1, len(sources) + 1)]
    timed = [timed_samples(study, options) for study in read_studies(sources, defaults, options, timed=True)]
    steady, knockouts = _beside(options.steady, "--steady", options), _beside(options.knockouts, "--knockouts", options)
    return make_time_courses(timed, steady, knockouts, regulators, targets, options)


def _beside(source: Any, label: str, options: SeriesOptions) -> Series | None:
    if source is None:
        return None
    reading = Reading.of({name: getattr(options, name) for name in _SHARED})
    (study,) = read_studies([source], [label], reading, unnamed_rows=True)
    return untimed_samples(study, options)
