"""Both methods on simulated data, scored against the truth."""

from pathlib import Path
from typing import Any

from dgrn.accuracy import evaluate
from dgrn.io.tables import write_new_tables
from dgrn.methods.ode.algorithm import ode_search
from dgrn.methods.ot.algorithm import double_ot
from dgrn.simulate.kinetics import simulate_kinetics
from dgrn.simulate.study import simulate_study


def demo(out: str | Path | None = None, **options: Any) -> str:
    """The drivers, and accuracy beside chance. ``out`` gets the data (study/, kinetics/) and the runs (ot/, ode/)."""
    study = simulate_study()
    series, regulated = simulate_kinetics(50, experiments=4)
    folders: dict[str, Path | None] = {name: None if out is None else Path(out, name) for name in ("ot", "ode")}
    if out is not None:
        write_new_tables(study._asdict(), Path(out, "study"))
        courses = {f"experiment{k}": table for k, table in enumerate(series, 1)}
        write_new_tables(courses | {"truth": regulated}, Path(out, "kinetics"))
    design = {"sample_sheet": study.samples, "covariates": "batch", "prior": study.prior}
    transported = double_ot(study.counts, top="all", out=folders["ot"], **design | options)
    searched = ode_search(series, top="all", out=folders["ode"], **options)
    scores = {
        "Double OT, 24 samples and a prior": evaluate(transported, study.truth),
        "ODE search, 50 genes, 4 time courses": evaluate(searched, regulated),
    }
    lines = ["", *transported.closing_lines(), f"The simulated drivers were {', '.join(study.drivers['regulator'])}."]
    lines.append(f"\n{'':44}{'AUROC (chance)':18}{'AUPR (chance)':18}Early precision (chance)")
    for name, found in scores.items():
        measures = ("auroc", "aupr", "early_precision")
        cells = (f"{getattr(found, each):.3f} ({getattr(found, each + '_chance'):.3f})" for each in measures)
        lines.append(f"{name:44}" + "".join(f"{cell:18}" for cell in cells).rstrip())
    return "\n".join(lines)
