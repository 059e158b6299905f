"""The options of the pipeline. Those of its stages stand in its file."""

from pathlib import Path

from dgrn.options import Source, option, record
from dgrn.runtime.options import RunOptions


@record()
class PipelineOptions(RunOptions):
    config: str | Path = option(Source("CONFIG.toml"), "the pipeline's file", kw_only=False, argument=True)
