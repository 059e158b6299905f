"""Gene regulatory network inference at genome scale: Double OT and the ODE subnetwork search."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dgrn._version import __version__
from dgrn.errors import DeviceError, DgrnError, InputError, RunError

if TYPE_CHECKING:
    from dgrn.io import read_matrix
    from dgrn.io.inspection import inspect
    from dgrn.methods.ode.algorithm import ode_search
    from dgrn.methods.ot.algorithm import double_ot
    from dgrn.methods.ot.labelled_cost import open_cost
    from dgrn.methods.pipeline.algorithm import run_pipeline
    from dgrn.methods.runs import open_run
    from dgrn.network import Network
    from dgrn.outputs.activity import add_activity
    from dgrn.outputs.functions import evaluate, export, write_report
    from dgrn.report.plots import (
        plot_convergence,
        plot_drivers,
        plot_edge,
        plot_fit,
        plot_frequencies,
        plot_hubs,
        plot_network,
        plot_pairs,
    )
    from dgrn.report.prediction_plots import plot_prediction
    from dgrn.simulate.kinetics import simulate_kinetics
    from dgrn.simulate.samples import simulate_samples
    from dgrn.simulate.study import simulate_study

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "Network": "network",
    "add_activity": "outputs.activity",
    "double_ot": "methods.ot.algorithm",
    "evaluate": "outputs.functions",
    "export": "outputs.functions",
    "inspect": "io.inspection",
    "ode_search": "methods.ode.algorithm",
    "open_cost": "methods.ot.labelled_cost",
    "open_run": "methods.runs",
    "plot_convergence": "report.plots",
    "plot_drivers": "report.plots",
    "plot_edge": "report.plots",
    "plot_fit": "report.plots",
    "plot_frequencies": "report.plots",
    "plot_hubs": "report.plots",
    "plot_network": "report.plots",
    "plot_pairs": "report.plots",
    "plot_prediction": "report.prediction_plots",
    "read_matrix": "io",
    "run_pipeline": "methods.pipeline.algorithm",
    "simulate_kinetics": "simulate.kinetics",
    "simulate_samples": "simulate.samples",
    "simulate_study": "simulate.study",
    "write_report": "outputs.functions",
}

__all__ = [
    "DeviceError",
    "DgrnError",
    "InputError",
    "Network",
    "RunError",
    "__version__",
    "add_activity",
    "double_ot",
    "evaluate",
    "export",
    "inspect",
    "ode_search",
    "open_cost",
    "open_run",
    "plot_convergence",
    "plot_drivers",
    "plot_edge",
    "plot_fit",
    "plot_frequencies",
    "plot_hubs",
    "plot_network",
    "plot_pairs",
    "plot_prediction",
    "read_matrix",
    "run_pipeline",
    "simulate_kinetics",
    "simulate_samples",
    "simulate_study",
    "write_report",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dgrn' has no attribute {name!r}")
    return getattr(import_module(f"dgrn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
