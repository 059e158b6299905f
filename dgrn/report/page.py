"""The report: one HTML file that holds its own data, styles and scripts."""

import base64
import gzip
import json
from collections import defaultdict
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2

from dgrn._version import __version__
from dgrn.io.output import replacing
from dgrn.network import Network
from dgrn.report.content import content
from dgrn.runtime.progress import duration, plain
from dgrn.story import q_words

# Joined in this order into one module.
SCRIPTS = "base state query saving table charts layout graph network evidence inspector search main".split()  # noqa: SIM905
LEADING = 8  # drivers, or else edges, on the first screen


def _asset(name: str) -> str:
    return (resources.files("dgrn.report") / "assets" / name).read_text(encoding="utf-8")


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


def _stages(network: Network) -> list[tuple[str, str]]:
    """Each stage in plain words, and its time."""
    seconds: dict[str, float] = defaultdict(float)
    for stage, time in network.info["seconds"].items():
        seconds[plain(stage, network.stage_words)] += time
    return [(stage, duration(time)) for stage, time in seconds.items()]


def _packed(data: dict[str, Any]) -> str:
    """Base 64 holds no markup, whatever the names are."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def write(network: Network, path: Path, name: str) -> None:
    """Write the page; ``name`` is the run's. Its first screen needs no script, since mail programs run none."""
    info, story = network.info, network.story
    knock_downs = story.knock_downs()
    best = network.believed.head(0 if story.drivers or story.changes else LEADING)
    data = content(network, story, knock_downs)
    templates = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    html = templates.from_string(_asset("page.html")).render(
        version=__version__,
        name=name,
        method=network.title,
        story=story,
        q_words=q_words,
        leading=story.drivers.leading.head(LEADING).to_dict("records") if story.drivers else [],
        best_edges=best.assign(word=network.interactions(best)).to_dict("records"),
        knock_downs=knock_downs,
        notes=info["notes"],
        settings=_settings(info),
        stages=_stages(network),
        software=info["versions"] | {"device": info["device"], "workers": info.get("workers", 1)},
        parts={*data, *data["tables"]},
        data=_packed(data),
        style=_asset("style.css"),
        script="\n".join(_asset(f"{script}.js") for script in SCRIPTS),
    )
    with replacing(path) as partial:
        partial.write_text(html, encoding="utf-8", errors="replace")
