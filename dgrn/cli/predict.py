"""dgrn predict."""

from pathlib import Path
from typing import Any

import dgrn
from dgrn.cli.flags import add_command, with_cluster
from dgrn.errors import InputError
from dgrn.methods.ode.predict_options import PredictCommand

PICTURES = (".png", ".pdf", ".svg")


def _predict(run: str, plot: str | None = None, **keywords: Any) -> None:
    from dgrn.io.output import replacing, writable
    from dgrn.methods.ode.predict import closing_line

    options = PredictCommand.of(keywords | {"run": run, "plot": plot})
    if plot is not None and (Path(plot).suffix not in PICTURES or Path(plot) == Path(keywords["out"])):
        raise InputError(f"--plot names a file of its own that ends in {', '.join(PICTURES)}, not {plot}.")
    picture = None if plot is None else writable(plot, options.overwrite)
    folder = Path(run).expanduser().resolve()
    network = dgrn.open_run(run)
    if (out := Path(keywords["out"]).expanduser().resolve()).is_relative_to(folder) and (
        out.stem in (network.kinetics or network).written or out.name in ("run.json", "arrays.npz")
    ):
        raise InputError(f"{keywords['out']} is the name of one of the run's own files. Choose another.")
    table = network.predict(**(with_cluster(keywords) if options.each else keywords))
    if picture:
        from dgrn.report.prediction_plots import plot_prediction

        with replacing(picture) as partial:
            plot_prediction(table).savefig(partial, format=picture.suffix[1:], dpi=150)
    print(f"{closing_line(table)}, in {keywords['out']}")


def add_commands(commands: Any) -> None:
    summary = "what knocking genes down would do to all others, by a finished ODE search's models"
    add_command(commands, "predict", _predict, summary, PredictCommand, required=["out"])
