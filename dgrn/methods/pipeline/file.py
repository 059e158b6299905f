"""The pipeline's TOML file. Keys are named as the flags are, and paths are relative to the file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from dgrn.errors import InputError
from dgrn.methods.ode.options import PAPER, OdeOptions
from dgrn.methods.options import MethodOptions
from dgrn.methods.ot.options import OtOptions
from dgrn.options import Option, Options, Switch
from dgrn.options.kinds import Unfit
from dgrn.options.records import closest
from dgrn.runtime.options import RunOptions

_BOTH_STAGES = ("top", "seed", "regulators")
_WHERE = ("out", "device", "workers", "memory")
_DECIDED = ("prior", "search")  # in [ode], by the pipeline


class PipelineFile(NamedTuple):
    top: int | None  # edges in the merged table
    ot: OtOptions
    ode: OdeOptions
    where: dict[str, Any]  # fields of RunOptions


def read_pipeline_file(path: str | Path) -> PipelineFile:
    """Read the file, and refuse any key or value that it should not have."""
    path = Path(path).expanduser()
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} is not a TOML file in UTF-8: {error}.") from error
    stages = {name: document.pop(name, None) for name in ("ot", "ode")}
    for (name, table), needed in zip(stages.items(), ("before", "series"), strict=True):
        if not isinstance(table, dict) or needed not in table:
            raise InputError(f'{path} needs a section [{name}] with a line such as {needed} = "{needed}.tsv".')

    try:
        where = _section(
            document, {name: OtOptions.declared()[name] for name in _BOTH_STAGES + _WHERE}, path, "at the top"
        )
        both = {name: where.pop(name) for name in _BOTH_STAGES if name in where}
        guided = {name: each for name, each in _own(OdeOptions).items() if name not in _DECIDED and each.only != PAPER}
        ot = OtOptions.of(both | _section(stages["ot"], _own(OtOptions), path, "in [ot]"))
        ode = OdeOptions.of(both | _section(stages["ode"], guided, path, "in [ode]"))
        return PipelineFile(MethodOptions.of({"top": both["top"]} if "top" in both else {}).top, ot, ode, where)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _own(record: type[Options]) -> dict[str, Option]:
    return {name: each for name, each in record.declared().items() if name not in RunOptions.declared()}


def _section(table: Any, known: Mapping[str, Option], path: Path, place: str) -> dict[str, Any]:
    opposites = {each.kind.opposite: each for each in known.values() if isinstance(each.kind, Switch)}
    keywords: dict[str, Any] = {}
    names = [key.replace("-", "_") for key in table]
    for name, (key, value) in zip(names, table.items(), strict=True):
        if not name or (declared := known.get(name, opposites.get(name))) is None:
            raise InputError(f"there is no key {key!r} {place}. {_advice(name, known)}")
        if names.count(name) > 1:
            raise InputError(f"{key} is given twice {place}.")
        try:
            meant = declared.kind.written(value, path.parent) if name in known else not declared.kind.check(value)
        except Unfit as unfit:
            raise declared.refusal(unfit, value) from None
        if keywords.setdefault(declared.name, meant) is not meant:
            raise InputError(f"the two keys for {declared.name} contradict each other. Give one of them.")
    return keywords


def _advice(name: str, known: Mapping[str, Option]) -> str:
    if name in _WHERE:
        return "It belongs at the top, above [ot] and [ode]."
    if name in RunOptions.declared():
        return f"Give it on the command line, as {RunOptions.declared()[name].flag}."
    if name in _DECIDED and "series" in known:
        return "The pipeline always runs the guided search, with Double OT as its prior."
    return closest(name, [key.replace("_", "-") for key in known])
