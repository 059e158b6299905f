"""dgrn evaluate, dgrn report and dgrn export."""

from typing import Any

import dgrn
from dgrn.cli.flags import add_command
from dgrn.outputs.options import EvaluateOptions, ExportOptions, ReportOptions


def _evaluate(as_json: bool = False, **keywords: Any) -> None:
    evaluation = dgrn.evaluate(**keywords)
    print(evaluation.to_json() if as_json else evaluation)


def _report(**keywords: Any) -> None:
    dgrn.write_report(**keywords)


def _export(**keywords: Any) -> None:
    dgrn.export(**keywords)


def add_commands(commands: Any) -> None:
    summary = "AUROC, AUPR and early precision, beside their chance levels"
    parser = add_command(commands, "evaluate", _evaluate, summary, EvaluateOptions)
    parser.add_argument("--json", dest="as_json", action="store_true", help="print JSON")
    add_command(commands, "report", _report, "one self-contained HTML page", ReportOptions)
    add_command(commands, "export", _export, "the edges for another tool", ExportOptions)
