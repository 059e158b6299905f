"""Records of options: frozen dataclasses whose fields carry their kind, their help and their effect on a run."""

import dataclasses
import difflib
from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, dataclass, field, fields
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar, dataclass_transform

from dgrn.errors import InputError
from dgrn.options.kinds import Kind, Source, Unfit, Whole

Record = TypeVar("Record", bound=type)


class Effect(Enum):
    """What an option changes, and so how a resumed run notices."""

    RESULT = "the result"  # it stands under `parameters` in run.json
    DATA = "the data as used"  # whose hashes stand under `inputs`
    NONE = "only where and how the run happens"


@dataclass(frozen=True)
class Option:
    kind: Kind
    help: str
    default: Any  # MISSING if it must be given
    effect: Effect | None
    group: str | None  # its heading in the help
    argument: bool  # given by its place on the command line
    short: str
    only: Mapping[str, Any]  # other options, and the value that each must have for this one to mean anything
    unless: str  # an option beside which this one means nothing
    formerly: Any  # what runs did before there was this option
    name: str = ""

    @property
    def flag(self) -> str:
        return flag_of(self.name)

    def refusal(self, unfit: Unfit, value: Any) -> InputError:
        label = self.name if self.argument else self.flag + f" ({self.name})" * ("_" in self.name)
        return InputError(f"{label} must be {unfit}, not {value!r:.80}.")


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def option(
    kind: Kind,
    help: str,
    *,
    default: Any = MISSING,
    effect: Effect | None = None,
    group: str | None = None,
    kw_only: bool = True,
    argument: bool = False,
    short: str = "",
    only: Mapping[str, Any] | None = None,
    unless: str = "",
    formerly: Any = MISSING,
) -> Any:
    """Declare a field of a record. ``effect`` and ``group`` are the record's unless given; see ``Option``."""
    formerly = default if formerly is MISSING else formerly
    declared = Option(kind, help, default, effect, group, argument, short, only or {}, unless, formerly)
    return field(default=default, kw_only=kw_only, metadata={"option": declared})


@dataclass_transform(frozen_default=True, kw_only_default=True, eq_default=False, field_specifiers=(option, field))
def record(group: str = "", effect: Effect = Effect.RESULT) -> Callable[[Record], Record]:
    """Make a subclass of ``Options`` a record, with the heading and the effect that its own fields have by default."""

    def make(cls: Record) -> Record:
        for name, value in vars(cls).items():
            if isinstance(value, dataclasses.Field) and (declared := value.metadata.get("option")):
                usual = Effect.DATA if isinstance(declared.kind, Source) and effect is Effect.RESULT else effect
                own = {"group": group if declared.group is None else declared.group, "effect": declared.effect or usual}
                value.metadata = {"option": dataclasses.replace(declared, name=name, **own)}  # type: ignore[assignment]
        return dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)  # type: ignore[return-value]

    return make


def closest(name: str, known: Collection[str]) -> str:
    """Advice on a name that is not known."""
    close = difflib.get_close_matches(name, known, 1, cutoff=0.7)
    return f"Did you mean {close[0]!r}?" if close else f"Those there: {', '.join(sorted(known))}."


class Options:
    """Values are checked as a record is made, before any file is read. None stands for the default."""

    @classmethod
    @cache
    def declared(cls) -> dict[str, Option]:
        return {each.name: each.metadata["option"] for each in fields(cls) if each.metadata}  # type: ignore[arg-type]

    @classmethod
    def of(cls, keywords: Mapping[str, Any], *arguments: Any) -> Self:
        """The record for a user's keywords, naming any that is unknown."""
        for name in keywords:
            if name not in cls.declared():
                raise InputError(f"There is no option {name!r}. {closest(name, cls.declared())}")
        return cls(*arguments, **keywords)

    def __post_init__(self) -> None:
        for name, declared in self.declared().items():
            if (value := getattr(self, name)) is declared.default:
                continue
            if value is None and declared.default is not MISSING:
                keeps_none = isinstance(declared.kind, Whole) and declared.kind.or_all and not declared.kind.everything
                object.__setattr__(self, name, None if keeps_none else declared.default)
                continue
            try:
                object.__setattr__(self, name, declared.kind.check(value))
            except Unfit as unfit:
                raise declared.refusal(unfit, value) from None
        for name, declared in self.declared().items():
            if (idle := self._idle(declared)) and not _same(getattr(self, name), declared.default):
                raise InputError(f"{declared.flag} {idle}.")

    def _idle(self, declared: Option) -> str:
        """Why the option means nothing beside the others, if it does not."""
        if declared.unless and getattr(self, declared.unless):
            return f"has no meaning with {flag_of(declared.unless)}"
        for other, wanted in declared.only.items():
            if (found := getattr(self, other, wanted)) != wanted:
                return f"belongs to {flag_of(other)} {wanted}, not {flag_of(other)} {found}"
        return ""

    def _deciding(self) -> list[Option]:
        return [each for each in self.declared().values() if each.effect is Effect.RESULT and not self._idle(each)]

    def parameters(self) -> dict[str, Any]:
        """With the data, all that decides the result."""
        return {each.name: getattr(self, each.name) for each in self._deciding()}

    def former_parameters(self) -> dict[str, Any]:
        """What each parameter was in a run whose record does not have it."""
        return {each.name: each.formerly for each in self._deciding()}

    def paths(self) -> list[Path]:
        """The files and folders that are read."""
        return [path for name, each in self.declared().items() for path in each.kind.paths(getattr(self, name))]


def _same(value: Any, default: Any) -> bool:
    return value is default or (isinstance(value, str | int | float | tuple) and value == default)
