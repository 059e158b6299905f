"""A ranking of edges, scored against a reference network."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd

from dgrn.data.names import few, plural
from dgrn.errors import InputError
from dgrn.network import Network

RESTRICTIONS = ("none", "genes", "regulators")
UNLISTED = -np.inf  # the score of a candidate that the ranking leaves out


@dataclass(frozen=True)
class Evaluation:
    """Tied scores count as in scikit-learn; early precision is the mean over all orders of the ties."""

    aupr: float  # average precision
    auroc: float  # NaN for a ranking that was cut short
    early_precision: float  # the share of true edges among the best ``true_edges``
    aupr_chance: float
    auroc_chance: float
    early_precision_chance: float
    auroc_range: tuple[float, float]  # the least and most that the whole ranking could have
    sign_accuracy: float  # among the ``signed`` edges; NaN if there are none
    signed: int  # true edges among the best ``true_edges`` that have a sign on both sides
    description: str  # of the candidates
    candidates: int
    ranked: int  # candidates with a score; the others tie for last place
    true_edges: int  # the reference's edges among the candidates
    reference_edges: int
    complete: bool  # False for the top of a longer ranking
    scored: bool  # False for a table without scores, whose edges all tie

    def to_json(self) -> str:
        """The fields, with null for what is not known."""
        return json.dumps({name: None if value != value else value for name, value in vars(self).items()}, indent=2)

    def __str__(self) -> str:
        outside = self.reference_edges - self.true_edges
        lines = [
            f"Candidates: {self.candidates:,} ({self.description}).",
            f"Reference: {plural(self.true_edges, 'edge')} among them"
            + (f"; {outside:,} more are not candidates and do not count." if outside else "."),
        ]
        if not self.complete:
            lines.append(
                f"Partial ranking: only the top {self.ranked:,} candidates are listed. For AUPR the rest tie for last "
                "place; AUROC is known only within a range."
            )
        elif self.ranked < self.candidates:
            lines.append(f"The search gave {self.ranked:,} candidates a score; the rest tie for last place.")
        if not self.scored:
            lines.append("The table has no column named score, weight or importance, so all its edges tie.")
        auroc = f"{self.auroc:.4f}" if self.complete else "{:.3f} to {:.3f}".format(*self.auroc_range)
        rows = [
            ("", "value", "chance", "x chance"),
            ("AUROC" if self.complete else "AUROC (range)", auroc, f"{self.auroc_chance:.4f}", ""),
        ]
        for name, value, chance in (
            ("AUPR", self.aupr, self.aupr_chance),
            ("Early precision", self.early_precision, self.early_precision_chance),
        ):
            rows.append((name, f"{value:#.4g}", f"{chance:#.4g}", f"{value / chance:.1f}"))
        lines += ["", *(f"{a:<16}{b:>15}{c:>11}{d:>10}".rstrip() for a, b, c, d in rows)]
        if self.signed:
            lines += ["", f"Signs: {self.sign_accuracy:.0%} right, of {plural(self.signed, 'true edge')} found early."]
        return "\n".join(lines)


def evaluate(
    ranking: Network | pd.DataFrame,
    reference: pd.DataFrame,
    *,
    restrict: str = "none",
    regulators: Iterable[str] | None = None,
    targets: Iterable[str] | None = None,
) -> Evaluation:
    """Score a network, or a table with a row for each edge, against the reference's edges.

    Candidates are a run's regulators x its searched targets, without self-loops. A table does not say what was
    searched, so there they are all pairs of the genes in it or in the reference. ``restrict="genes"`` keeps the
    reference's genes, and ``"regulators"`` also only its regulators as regulators; the two lists narrow it further.
    """
    _check_names(ranking, reference)
    sources, sinks, origin = _candidates(ranking, reference, restrict, regulators, targets)
    itself = sinks.get_indexer(sources)
    count = len(sources) * len(sinks) - int((itself >= 0).sum())
    if "score" in reference:
        reference = reference[reference["score"] != 0]
    reference = reference.drop_duplicates(["regulator", "target"])
    edges = ranking.edges if isinstance(ranking, Network) else ranking
    truth, listed = _keyed(reference, sources, sinks), _keyed(edges, sources, sinks)
    if truth.empty or (len(edges) and not isinstance(ranking, Network) and listed.empty):
        raise _nothing_shared(ranking, reference)
    if len(truth) == count:
        raise InputError(f"All {count:,} candidates are edges of the reference, so no ranking is better than another.")

    if isinstance(ranking, Network) and ranking.scores_all_pairs:
        rows, columns = pd.Index(ranking.regulators).get_indexer(sources), pd.Index(ranking.genes).get_indexer(sinks)
        at = np.divmod(truth.index.to_numpy(), len(sinks))
        scores, signs = ranking.score_entries(rows[at[0]], columns[at[1]])
        others = _false_in_plan(ranking.score_blocks(rows, columns), at, itself)
        ranked, complete = count, True
    else:
        found = listed.reindex(truth.index)
        scores, signs = found["score"].fillna(UNLISTED).to_numpy(), found["sign"].fillna(0).to_numpy()
        others = iter([listed["score"].to_numpy()[~listed.index.isin(truth.index)]])
        ranked = len(listed)
        complete = ranked == count or (isinstance(ranking, Network) and not ranking.cut_short)

    # Every measure follows from the counts of candidates above and level with each true edge.
    levels, level_of, true = np.unique(scores, return_inverse=True, return_counts=True)
    false_above, false_level = _count_false(levels, others)
    positives, negatives = len(truth), count - len(truth)
    doubt = 0.0
    if levels[0] == UNLISTED:
        false_level[0] = negatives - false_above[0]
        doubt = 0.0 if complete else float(true[0]) * float(false_level[0]) / 2 / positives / negatives
    true_above = positives - true.cumsum()
    above, level = true_above + false_above, true + false_level
    auroc = float(true @ (negatives - false_above - false_level / 2)) / positives / negatives
    early = np.clip((positives - above) / level, 0, 1)  # the share of each tie that is among the best
    agree = (signs * truth["sign"].to_numpy())[early[level_of] > 0]
    return Evaluation(
        aupr=float(true @ ((true_above + true) / (above + level))) / positives,
        auroc=auroc if complete else nan,
        early_precision=float(true @ early) / positives,
        aupr_chance=positives / count,
        auroc_chance=0.5,
        early_precision_chance=positives / count,
        auroc_range=(auroc - doubt, auroc + doubt),
        sign_accuracy=float((agree[agree != 0] > 0).mean()) if agree.any() else nan,
        signed=int(np.count_nonzero(agree)),
        description=f"{plural(len(sources), 'regulator')} x {plural(len(sinks), 'target')} {origin}, no self-loops",
        candidates=count,
        ranked=ranked,
        true_edges=positives,
        reference_edges=len(reference),
        complete=complete,
        scored="score" in edges,
    )


def _genes(edges: pd.DataFrame) -> pd.Index:
    named = [*edges["regulator"].unique(), *edges["target"].unique(), *edges.attrs.get("genes", ())]
    return pd.Index(named, dtype=object).unique()


def _candidates(
    ranking: Network | pd.DataFrame,
    reference: pd.DataFrame,
    restrict: str,
    regulators: Iterable[str] | None,
    targets: Iterable[str] | None,
) -> tuple[pd.Index, pd.Index, str]:
    """The candidate regulators and targets, and where they come from."""
    if restrict not in RESTRICTIONS:
        raise InputError(f"restrict must be one of {', '.join(RESTRICTIONS)}, not {restrict!r}.")
    known = _genes(reference)
    if isinstance(ranking, Network):
        ends = [pd.Index(names, dtype=object) for names in (ranking.regulators, ranking.searched)]
        origin = "of the run"
    else:
        ends, origin = [_genes(ranking).union(known)] * 2, "named in the table or the reference"
    if restrict != "none":
        ends = [
            ends[0].intersection(known if restrict == "genes" else reference["regulator"]),
            ends[1].intersection(known),
        ]
        origin += ", kept to the reference's " + ("genes" if restrict == "genes" else "regulators and genes")
    for at, (role, names) in enumerate((("regulators", regulators), ("targets", targets))):
        if names is not None:
            ends[at], origin = ends[at].intersection(list(names)), f"{origin}, kept to the listed {role}"
            if ends[at].empty:
                raise InputError(f"None of the listed {role} is a candidate. The list starts {few(names)}.")
    return ends[0], ends[1], origin


def _keyed(edges: pd.DataFrame, sources: pd.Index, sinks: pd.Index) -> pd.DataFrame:
    """Score and sign of the edges that are candidates, each once, indexed by row x targets + column in order."""
    rows, columns = sources.get_indexer(edges["regulator"]), sinks.get_indexer(edges["target"])
    usable = (rows >= 0) & (columns >= 0) & (sinks.get_indexer(sources)[rows] != columns if len(sources) else False)
    table = pd.DataFrame({"score": edges.get("score", 1.0), "sign": edges.get("sign", 0)}, edges.index, dtype=float)
    if table["score"].isna().any():
        raise InputError("Some edges have no score. Remove them, or give them one.")
    table["score"] = table["score"].clip(lower=np.finfo(float).min)
    table = table.set_axis(rows.astype(np.int64) * len(sinks) + columns)[usable].sort_values("score")
    return table[~table.index.duplicated(keep="last")].sort_index()


def _names(ranking: Network | pd.DataFrame) -> pd.Index:
    return pd.Index(ranking.genes, dtype=object) if isinstance(ranking, Network) else _genes(ranking)


def spelled_as(reference: pd.DataFrame, ranking: Network | pd.DataFrame) -> pd.DataFrame:
    """The reference with its names in the letter case that the ranking gives them."""
    ours = _names(ranking)
    spellings = {name.casefold(): name for name in sorted(ours)}
    new = {name: name if name in ours else spellings.get(name.casefold(), name) for name in _genes(reference)}
    spelled = reference.assign(regulator=reference["regulator"].map(new), target=reference["target"].map(new))
    spelled.attrs["genes"] = tuple(new.values())
    return spelled


def _check_names(ranking: Network | pd.DataFrame, reference: pd.DataFrame) -> None:
    """Refuse a reference against which the best ranking would score as chance does, because names differ."""
    regulating = pd.Index(ranking.regulators if isinstance(ranking, Network) else ranking["regulator"].unique())
    for role, ours in (("regulator", regulating), ("target", _names(ranking))):
        theirs = pd.Index(reference[role].unique(), dtype=object)
        found = theirs.isin(ours)
        folded = {name.casefold() for name in ours}
        other_case = [name for name in theirs[~found] if name.casefold() in folded]
        if len(other_case) > found.sum():
            raise InputError(
                f"The reference's {role}s ({few(other_case)}) match the network's only in another letter case, as "
                "proteins (AraC) and genes (araC) do, or the genes of two species. If they are the same, pass "
                "--ignore-case."
            )
        if len(theirs) and len(ours) and not found.any():
            raise InputError(
                f"None of the reference's {role}s ({few(theirs)}) is among the network's ({few(ours)}). Use the same "
                "kind of name in both. --edge-columns chooses other columns of the reference."
            )


def _nothing_shared(ranking: Network | pd.DataFrame, reference: pd.DataFrame) -> InputError:
    return InputError(
        f"No edge of the reference is among the candidates. The reference names {few(_genes(reference)) or 'none'}; "
        f"the network names {few(_names(ranking))}."
    )


def _false_in_plan(
    blocks: Iterator[tuple[slice, np.ndarray]], true: tuple[np.ndarray, np.ndarray], itself: np.ndarray
) -> Iterator[np.ndarray]:
    """The blocks with true edges, given in order of row, and self-loops blanked."""
    for part, block in blocks:
        inside = slice(*np.searchsorted(true[0], [part.start, part.stop]))
        block[true[0][inside] - part.start, true[1][inside]] = UNLISTED
        looped = np.flatnonzero(itself[part] >= 0)
        block[looped, itself[part][looped]] = UNLISTED
        yield block.ravel()


def _count_false(levels: np.ndarray, blocks: Iterator[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """How many of the blocks' scores are above each level, and how many equal it."""
    above, equal = np.zeros((2, len(levels)), np.int64)
    for block in blocks:
        block = np.sort(block)
        left, right = np.searchsorted(block, levels, "left"), np.searchsorted(block, levels, "right")
        above += len(block) - right
        equal += right - left
    return above, equal
