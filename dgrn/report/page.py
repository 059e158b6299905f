"""The report: one HTML file that holds its own data, styles and scripts."""

from importlib import resources
from pathlib import Path
from typing import Any

import jinja2

from dgrn._version import __version__
from dgrn.io.output import replacing
from dgrn.network import Network
from dgrn.report.content import content

SCRIPTS = ("base", "charts", "table", "graph", "inspector", "main")


def _asset(name: str) -> str:
    return (resources.files("dgrn.report") / "assets" / name).read_text(encoding="utf-8")


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.{2 if seconds < 10 else 0}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _setting(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(_setting, value[:12])) + ", ..." * (len(value) > 12)
    if isinstance(value, dict):
        return ", ".join(f"{name} {_setting(each)}" for name, each in list(value.items())[:12])
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _settings(info: dict[str, Any]) -> dict[str, str]:
    """What was asked for, overlaid with what the run then used."""
    if "stages" in info:
        stages = ((stage, _settings(each)) for stage, each in info["stages"].items())
        own = {f"{stage}.{name}": value for stage, values in stages for name, value in values.items()}
        return {"top": _setting(info["parameters"]["top"] or "all")} | own
    values = {name: value for name, value in info["parameters"].items() if value is not None or name == "top"}
    values |= {"top": values.get("top") or "all"} | info.get("settings", {})
    if values.get("paired"):
        values = {name: value for name, value in values.items() if name not in ("align", "align_reg")}
    return {name: _setting(value) for name, value in values.items() if value is not None}


def _headline(network: Network) -> list[tuple[str, str]]:
    info, edges, tables = network.info, network.edges, network.tables
    counts = {"genes": len(network.genes)}
    if len(network.regulators) < len(network.genes):
        counts["candidate regulators"] = len(network.regulators)
    if ot := network.transport:
        counts["sample pairs" if ot.info["parameters"]["paired"] else "aligned pairs"] = len(ot.pairs)
    if ode := network.kinetics:
        counts["experiments"] = len(ode.info["experiments"])
        counts[f"of {len(network.targets):,} targets ok"] = int((network.targets["status"] == "ok").sum())
    counts["edges"] = len(edges)
    if "q_value" in edges:
        counts["with q \u2264 0.05"] = int((edges["q_value"] <= 0.05).sum())
    counts["genes left out"] = len(tables.get("left_out", ()))
    time = _duration(info["seconds"]["total"]), f"on the {info['device'].upper()}"
    return [*((f"{count:,}", name) for name, count in counts.items()), time]


def write(network: Network, path: Path, name: str) -> None:
    """Write the page; ``name`` is the run's."""
    info = network.info
    templates = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    stages = {stage: seconds for stage, seconds in info["seconds"].items() if stage != "total"}
    data = content(network)
    html = templates.from_string(_asset("page.html")).render(
        version=__version__,
        name=name,
        method=network.title,
        headline=_headline(network),
        meaning=network.story.columns["edges"]["score"].meaning,
        hub_edges=f"{network.hubs()['targets'].sum():,}",
        notes=info["notes"],
        settings=_settings(info),
        stages=[
            (stage, _duration(seconds), seconds / (max(stages.values()) or 1)) for stage, seconds in stages.items()
        ],
        software=info["versions"] | {"device": info["device"], "workers": info.get("workers", 1)},
        data=data,
        style=_asset("style.css"),
        script="\n".join(_asset(f"{script}.js") for script in SCRIPTS),
    )
    with replacing(path) as partial:
        partial.write_text(html, encoding="utf-8", errors="replace")
