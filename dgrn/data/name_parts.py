"""What a sample's name says beside its time: a condition, a subject or a replicate."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

from dgrn.data.names import shape_of

REPLICATE_WORD = "rep|repl|replicate|repeat|biorep|techrep|br|tr|run|lane|batch|lib|library|sample"
REPLICATE_LETTER = "r|l|n|s"  # only with the number directly after it: R_6h may be a resistant strain
SUBJECT_WORD = "donor|patient|pt|subject|subj|individual|ind|mouse|animal|rat"
_REPLICATE = re.compile(rf"(?i)({REPLICATE_WORD}|r|l|n)\d+[a-z]?|({REPLICATE_WORD})[a-h]")
_SUBJECT = re.compile(rf"(?i)({SUBJECT_WORD}|d|p|m|s)\d+")
_APART = re.compile(rf"(?i)(?<![a-z])({REPLICATE_WORD}|{SUBJECT_WORD})[ _.-]+(?=\d|[a-h](?![a-z]))")
_TOKEN = re.compile(r"(?:[^\W_]|\+|(?<=\d)\.(?=\d+[^\W\d_]))+(?:-(?![^\W_]))?")  # 0.5uM, CD4+ and CD4- are whole
_ROMAN = ("i", "ii", "iii", "iv", "v", "vi")


class Parts(NamedTuple):
    """One text for each name; empty where it says nothing."""

    conditions: list[str]
    subjects: list[str]
    replicates: list[str]


def counting(numbers: Collection[float]) -> bool:
    """Whether numbers count things off, 1, 2, 3, with fewer than half of them missing."""
    distinct = set(numbers)
    whole = all(number >= 1 and number == int(number) for number in distinct)
    return bool(distinct) and whole and len(distinct) > max(distinct) / 2


def counting_tokens(tokens: Collection[str]) -> bool:
    """Whether these are 1, 2, 3 (or from 0), or a, b, c, or I, II, III, or rep1, rep2."""
    lower = {token.lower() for token in tokens}
    if all(token.isdecimal() for token in lower):
        return counting([int(token) for token in lower]) or {int(token) for token in lower} == set(range(len(lower)))
    if all(len(token) == 1 and token.isalpha() for token in lower) and counting([ord(t) - ord("a") + 1 for t in lower]):
        return True
    return lower <= set(_ROMAN) or all(_REPLICATE.fullmatch(_APART.sub(r"\1", token)) for token in lower)


def _kind(token: str, after: bool) -> tuple[str, bool]:
    """Tokens of one kind are judged together."""
    lettered = after and (token.lower() in _ROMAN or (len(token) == 1 and token.isalpha()))
    return "a" if lettered else shape_of(token).lower(), after


def split_parts(around: Sequence[tuple[str, str]], times: Sequence[Hashable]) -> Parts:
    """Sort the words before and after each name's time.

    A word is part of the condition unless it plainly counts replicates, names a subject or numbers the samples: two
    courses that could have been one lose little, while two conditions taken for replicates are lost.
    """
    names = [
        [
            (token, _kind(token, after))
            for text, after in zip(texts, (False, True), strict=True)
            for token in _TOKEN.findall(_APART.sub(r"\1", text).strip("-") if not after else _APART.sub(r"\1", text))
        ]
        for texts in around
    ]
    everywhere = set.intersection(*({token for token, _ in name} for name in names))
    seen: dict[tuple[str, bool], dict[str, set[Hashable]]] = defaultdict(lambda: defaultdict(set))
    holders: dict[tuple[str, bool], set[int]] = defaultdict(set)
    for at, (name, time) in enumerate(zip(names, times, strict=True)):
        for token, kind in name:
            if token not in everywhere:
                seen[kind][token].add(time)
                holders[kind].add(at)
    roles = {kind: _role(kind, tokens, len(holders[kind]) == len(names)) for kind, tokens in seen.items()}
    parts = Parts([], [], [])
    for name in names:
        found: dict[str, list[str]] = defaultdict(list)
        for token, kind in name:
            if token not in everywhere:
                found[roles[kind]].append(token)
                if roles[kind] == "serial":  # WT7 and KO8 still differ
                    found["condition"].append(re.sub(r"\d+", "", token))
                    found["replicate"].append(token)
        for own, role in zip(parts, ("condition", "subject", "replicate"), strict=True):
            own.append("_".join(filter(None, found[role])))
    return parts._replace(conditions=_distinguishing(parts.conditions))


def _role(kind: tuple[str, bool], tokens: dict[str, set[Hashable]], in_every_name: bool) -> str:
    """The role of the tokens of one kind, from the times at which each is seen."""
    shape = kind[0]
    if _REPLICATE.fullmatch(shape) or (shape in ("a", "0") and (kind[1] or shape == "0") and counting_tokens(tokens)):
        return "replicate"
    once = all(len(times) == 1 for times in tokens.values())
    if "0" in shape and once and len(set.union(*tokens.values())) > 1:
        return "serial"
    return "subject" if in_every_name and _SUBJECT.fullmatch(shape) else "condition"


def _distinguishing(conditions: list[str]) -> list[str]:
    """Without the words that all share. Where some names have no word, theirs is 'none'."""
    words = [condition.split("_") for condition in conditions]
    shared = set.intersection(*map(set, words))
    own = ["_".join(word for word in name if word not in shared) for name in words]
    return [condition or "none" for condition in own] if any(own) else own
