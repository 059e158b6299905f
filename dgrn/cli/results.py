"""dgrn evaluate, dgrn report and dgrn export."""

from typing import Any

import dgrn
from dgrn.cli.parsing import add_command, count_or_all


def _evaluate(as_json: bool = False, **keywords: Any) -> None:
    evaluation = dgrn.evaluate(**keywords)
    print(evaluation.to_json() if as_json else evaluation)


def _report(**keywords: Any) -> None:
    dgrn.write_report(**keywords)


def _export(**keywords: Any) -> None:
    dgrn.export(**keywords)


def add_commands(commands: Any) -> None:
    summary = "AUROC, AUPR and early precision, beside their chance levels"
    add = add_command(commands, "evaluate", _evaluate, summary).add_argument
    add("run", metavar="RUN", help="a run folder, or any method's edge table")
    add("reference", metavar="REFERENCE", help="the true edges: DREAM, BEELINE, TRRUST, SIF or a plain list")
    add(
        "--restrict",
        choices=["none", "genes", "regulators"],
        help="keep the candidates to the reference's genes, or to its regulators x its genes (default: none)",
    )
    add("--regulators", metavar="FILE", help="keep the candidates to these regulators, one a line")
    add("--targets", metavar="FILE", help="keep the candidates to these targets, one a line")
    add("--json", dest="as_json", action="store_true", help="print JSON")

    add = add_command(commands, "report", _report, "one self-contained HTML page").add_argument
    add("run", metavar="RUN")
    add("-o", "--out", metavar="FILE", help="default: RUN/report.html")
    add("--overwrite", action="store_true", help="replace FILE even if it is not an earlier report")

    add = add_command(commands, "export", _export, "the edges for pySCENIC, BEELINE or Cytoscape").add_argument
    add("run", metavar="RUN")
    add("--format", required=True, choices=["pyscenic", "beeline", "graphml", "sif"])
    add("-o", "--out", required=True, metavar="FILE", help="for pyscenic, .csv or .tsv picks the delimiter")
    add(
        "--top",
        type=count_or_all,
        metavar="N",
        help="the best N edges (default: all); pyscenic: N a regulator (default: 200)",
    )
    add("--regulators", metavar="FILE", help="only these regulators' edges, one name a line")
    add("--overwrite", action="store_true", help="replace FILE if it exists")
