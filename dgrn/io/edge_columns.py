"""Which columns of an edge table are the regulator, the target, the sign and the score."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from dgrn.data.names import as_names, as_text, few, flag
from dgrn.errors import InputError
from dgrn.io import numbers

# Column names in lower case without punctuation, the likeliest first.
_ENDINGS = ("genesymbol", "genename", "symbol", "", "gene", "name", "s", "genes", "geneid", "id")
_REGULATORS = "regulator regulatory tf transcriptionfactor factor upstream source"
_TARGETS = "target regulated tg downstream"
_PAIRS = (
    *("preferrednamea preferrednameb", "nametf nametarget", "from to", "gene1 gene2", "node1 node2", "genea geneb"),
    *("protein1 protein2", "parent child", "src dst", "stringida stringidb", "entitya entityb"),
    "officialsymbolinteractora officialsymbolinteractorb",
)
_SCORES = (
    "score combinedscore combinedconfidences importance edgeweight weight coef coefficient coefmean correlation "
    "strength probability force mi value"
)
_LOWER_IS_BETTER = "pvalue pval p padj qvalue qval q fdr adjpval pvaladj padjust adjustedpvalue rank"
_SIGN_NAMES = (
    "sign type mode mor effect function regulation modeofregulation interaction direction label edge betasignsum"
)
# What no gene is called, as some are TF, p or mi.
_HEADING = re.compile(
    r"(regulat|target|source|transcriptionfactor).*|.*(name|symbol)|gene|.*geneid|tfid|"
    + "|".join(name for name in f"{_SCORES} {_LOWER_IS_BETTER}".split() if len(name) > 4)
)
SIGNS = {
    1: r"\+|->|activ\w*|stimul\w*|induc\w*|promot\w*|up\W?(regul.*)?|pos|positive",
    -1: r"[-\u2212\u2013]|-\||inhib\w*|repress\w*|suppress\w*|down\W?(regul.*)?|neg|negative",
}
_INTERACTION = "|".join([*SIGNS.values(), r"regulates|unknown|p[pd]|interacts.*|\?"])
NUMERALS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_LOOKED_AT = 1_000  # rows


class Roles(NamedTuple):
    """Positions of columns."""

    regulator: int
    target: int
    score: int | None = None
    sign: int | None = None


def key(name: Any) -> str:
    """RegulonDB numbers its columns, as in 1)regulatorId."""
    return re.sub(r"^\(?\d+\)|[^a-z0-9]", "", as_text(name).lower())


def lower_is_better(name: Any) -> bool:
    return key(name) in _LOWER_IS_BETTER.split()


def is_undirected(name: Any) -> bool:
    """Whether a column is the first of a pair as STRING names them."""
    return key(name) in ("preferrednamea", "node1", "protein1", "stringida")


def by_name(header: Sequence[Any]) -> Roles | None:
    """None unless the header names both ends of an edge."""
    keys = [key(name) for name in header]

    def first(names: str, endings: Sequence[str] = ("",)) -> int | None:
        return next((keys.index(name + end) for name in names.split() for end in endings if name + end in keys), None)

    ends = first(_REGULATORS, _ENDINGS), first(_TARGETS, _ENDINGS)
    if None in ends:  # a pair of names comes before a lone 'source', which may be a database
        pairs = [(keys.index(one), keys.index(two)) for one, two in map(str.split, _PAIRS) if {one, two} <= set(keys)]
        loose = first("from gene1 node1 genea parent"), first("to gene2 node2 geneb child gene", _ENDINGS)
        ends = (
            pairs[0] if pairs else (loose[0] if ends[0] is None else ends[0], loose[1] if ends[1] is None else ends[1])
        )
    if ends[0] is None or ends[1] is None:
        return None
    return Roles(ends[0], ends[1], first(f"{_SCORES} {_LOWER_IS_BETTER}"), first(_SIGN_NAMES))


def described_columns(comments: Sequence[Sequence[str]]) -> list[str]:
    """The header that RegulonDB gives in comments, such as '(2) Gene regulated by the TF (regulated gene)'."""
    header: list[str] = []
    for comment in comments:
        if match := re.match(rf"\({len(header) + 1}\)\s*([^.]+)", " ".join(comment).strip()):
            text = match[1].strip()
            ending = "ID" if re.search(r"\b(ID|identifier)\b", text) else "name"
            if re.match("(?i)regulatory effect", text):
                text = "effect"
            elif re.match(r"(?i)(gene|TF|transcription factor)\b.* regulated by", text):
                text = f"target {ending}"
            elif re.match(r"(?i)(transcription factor|TF|sigma)\b", text):
                text = f"regulator {ending}"
            header.append(text)
    return header


def in_words(column: pd.Series) -> bool:
    """Whether a column gives signs as words or symbols, not as numbers."""
    cells = pd.Series(as_names(column.iloc[:_LOOKED_AT]), dtype=object).str.lower().replace(NUMERALS)
    return bool(cells.isin(numbers.MISSING).all() or cells.isin(["+", "-"]).any() or numbers.text_share(cells) > 0.5)


def is_header(first: Sequence[str], body: pd.DataFrame) -> bool:
    """Whether a first row that does not name both ends is a header all the same."""
    if body.empty or body.iloc[:_LOOKED_AT, :2].isin(list(first[:2])).any(axis=None):
        return False
    over_numbers = [
        numbers.text_share([cell]) and cell.lower() not in NUMERALS and not in_words(body.iloc[:, at])
        for at, cell in enumerate(first[:3])
    ]
    return any(over_numbers[2:]) or all(over_numbers) or any(_HEADING.fullmatch(key(cell)) for cell in first)


def as_told(table: pd.DataFrame, columns: Sequence[str], label: str, option: str) -> Roles:
    """The roles that the user gives, by name or by number from 1."""
    header = [key(name) for name in table.columns]
    if not 2 <= len(columns) <= 4:
        raise InputError(f"{option} takes the columns of the regulator, the target, and any score or sign.")
    found = []
    for name in columns:
        numbered = name.isdecimal() and 1 <= int(name) <= len(header)
        if not numbered and key(name) not in header:
            has = few((name or at for at, name in enumerate(table.columns, 1)), 12)
            raise InputError(f"{label} has no column {name!r} for {option}. It has {has}.")
        found.append(int(name) - 1 if numbered else header.index(key(name)))
    signs = [at for at in found[2:] if header[at] in _SIGN_NAMES.split() or in_words(table.iloc[:, at])] or found[3:]
    scores = [at for at in found[2:] if at not in signs]
    return Roles(found[0], found[1], next(iter(scores), None), next(iter(signs), None))


def by_position(table: pd.DataFrame, label: str, option: str) -> Roles:
    """The first columns of a table whose header, if it has one, does not name both ends."""
    some = table.iloc[:_LOOKED_AT].apply(lambda column: column.map(as_text))
    columns = [some.iloc[:, at] for at in range(some.shape[1])]
    if len(columns) >= 3 and columns[1].str.fullmatch(_INTERACTION, case=False).all():
        return Roles(0, 2, sign=1)
    header = [as_text(name) for name in table.columns]
    start = few(filter(None, header) if any(header) else some.iloc[0], 6) if len(some) else "with nothing"
    texts = [at for at, column in enumerate(columns) if numbers.text_share(list(column)) > 0.5 and not _signs(column)]
    if len(columns) < 2 or not _named(columns[:2]):
        advice = f" If they are the columns of text, pass {flag(option, *(at + 1 for at in texts[:2]))}."
        raise InputError(
            f"{label} is not a list of edges: it starts {start}. Give a row for each edge, with columns named "
            f"regulator and target.{advice * (len(texts) > 1)}"
        )
    # A regulator's ID beside its name: each goes with one of the other.
    pairs = len(set(zip(columns[0], columns[1], strict=True)))
    twins = len(texts) > 2 and len(some) > pairs == columns[0].nunique() == columns[1].nunique()
    # In a wide table of text, or under a long header in other words, nothing says that the first two are the edge.
    wide = len(columns) > 3 and (any(header) or 2 in texts)
    if twins or wide or _signs(columns[0]) or any(_HEADING.fullmatch(key(name)) for name in header[:2]):
        ends = [at + 1 for at in (texts if len(texts) > 1 else (0, 1))]
        ends = (
            [ends[1], ends[-1]] if twins else ends[1::-1] if key(header[0]).startswith(("target", "gene")) else ends[:2]
        )
        raise InputError(
            f"It is unclear which columns of {label} ({start}) are the regulator and the target. Name them, in that "
            f"order, by name or number, as in {flag(option, *ends)}."
        )
    if len(columns) == 2:
        return Roles(0, 1)
    return Roles(0, 1, sign=2) if in_words(columns[2]) else Roles(0, 1, score=2)


def _signs(column: pd.Series) -> bool:
    return bool(column.str.fullmatch(_INTERACTION, case=False).mean() > 0.5)


def _named(ends: list[pd.Series]) -> bool:
    """Whether two columns name genes, and are not a matrix's values or signs. Entrez IDs would fill both."""
    cells = [column[ends[0] != ""] for column in ends]  # a matrix's header may start with an empty cell
    whole = [column.str.fullmatch(r"[1-9]\d*").mean() > 0.7 for column in cells]
    values = [column.str.fullmatch(r"[-+]?([\d.,]+([eE][-+]?\d+)?)?").mean() > 0.7 for column in cells]
    return all(whole) or not any(values)
