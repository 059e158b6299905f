"""One record for each method. Only the options are imported here, so that the command line starts at once."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from dgrn.methods.ode.options import OdeOptions
from dgrn.methods.ot.options import OtOptions
from dgrn.methods.pipeline.options import PipelineOptions
from dgrn.options import Options

if TYPE_CHECKING:
    from dgrn.network import Network


class Method(NamedTuple):
    name: str  # of its package, and in run.json
    command: str
    summary: str
    options: type[Options]
    function: str  # in its algorithm.py
    result: str  # in its result.py
    required: tuple[str, ...] = ("out",)  # options that its command cannot do without

    def run(self, **keywords: Any) -> "Network":
        return getattr(import_module(f"dgrn.methods.{self.name}.algorithm"), self.function)(**keywords)

    def network_type(self) -> type["Network"]:
        return getattr(import_module(f"dgrn.methods.{self.name}.result"), self.result)


METHODS = {
    method.name: method
    for method in (
        Method(
            "ot", "ot", "Double OT: drivers and edges of one or two conditions", OtOptions, "double_ot", "OtNetwork"
        ),
        Method("ode", "ode", "the ODE search: signed edges from time courses", OdeOptions, "ode_search", "OdeNetwork"),
        Method(
            "pipeline",
            "run",
            "Double OT, then the ODE search with its result as the prior",
            PipelineOptions,
            "run_pipeline",
            "PipelineNetwork",
            required=(),
        ),
    )
}
