"""A network in the formats of pySCENIC, decoupler, BEELINE and Cytoscape."""

import logging
import re
from pathlib import Path

import numpy as np
import pandas as pd

from dgrn.data.names import few, plural
from dgrn.errors import InputError
from dgrn.io.files import COMPRESSED
from dgrn.io.graphml import write_graphml
from dgrn.io.output import open_output
from dgrn.io.tables import write_table
from dgrn.network import Network

PER_REGULATOR = 200  # pySCENIC takes a factor's best 50, and others by their rank for the target
LEAST_MODULE = 20  # pySCENIC drops smaller modules

log = logging.getLogger("dgrn")


def export(network: Network, path: Path, format: str, top: int | None, regulators: list[str] | None) -> int:
    """Write the ``top`` best edges (for pySCENIC, of each regulator), and return how many were written."""
    edges, rows = network.edges, np.arange(len(network.regulators))
    if regulators is not None:
        edges = edges[edges["regulator"].isin(regulators)]
        rows = np.flatnonzero(pd.Index(network.regulators).isin(regulators))
        if not len(rows):
            raise InputError(
                f"None of the listed regulators ({few(regulators)}) is among the run's ({few(network.regulators)})."
            )
    if format == "pyscenic":
        return _pyscenic(network, edges, rows, top or PER_REGULATOR, path)
    edges = edges.iloc[:top]
    if format == "decoupler":
        return _decoupler(edges, path)
    if format == "beeline":
        write_table(_weights(edges, "Gene1", "Gene2", "EdgeWeight"), path)
    elif format == "graphml":
        _refuse_names(edges, "[\x00-\x1f\ufffe\uffff]", "GraphML")
        write_graphml(edges.assign(interaction=network.interactions(edges)), path)
    else:
        _refuse_names(edges, "[\t\r\n]", "SIF")
        lines = zip(edges["regulator"], network.interactions(edges), edges["target"], strict=True)
        with open_output(path) as file:
            file.writelines(("\t".join(line) + "\n").encode() for line in lines)
    return len(edges)


def _weights(edges: pd.DataFrame, *header: str) -> pd.DataFrame:
    return edges[["regulator", "target", "score"]].set_axis(header, axis=1)


def _pyscenic(network: Network, edges: pd.DataFrame, rows: np.ndarray, top: int, path: Path) -> int:
    if network.scores_all_pairs:
        edges = _best_of_each(network, rows, top)
    else:
        edges = edges.groupby("regulator", sort=False).head(top)
    if few_targets := len(rows) - int((edges["regulator"].value_counts() >= LEAST_MODULE).sum()):
        remedy = " A run with --top all keeps more." * (network.cut_short and not network.scores_all_pairs)
        log.warning(
            f"pySCENIC drops modules under {LEAST_MODULE} genes, and {few_targets:,} of the "
            f"{plural(len(rows), 'regulator')} have fewer targets.{remedy}"
        )
    if _suffix(path) not in (".csv", ".tsv"):
        log.warning(f"pySCENIC takes the delimiter from the suffix: give {path.name} the suffix .tsv.")
    write_table(_weights(edges, "TF", "target", "importance"), path, _delimiter(path))
    return len(edges)


def _decoupler(edges: pd.DataFrame, path: Path) -> int:
    """Scores span orders of magnitude, which would let one target speak for a regulon: the weights follow ranks."""
    edges = edges[edges["score"] > 0]
    weight = edges["score"].rank(method="max") / len(edges) * np.where(edges["sign"] < 0, -1, 1)
    write_table(_weights(edges.assign(score=weight), "source", "target", "weight"), path, _delimiter(path))
    return len(edges)


def _suffix(path: Path) -> str:
    return (Path(path.stem).suffix if path.suffix in COMPRESSED else path.suffix).lower()


def _delimiter(path: Path) -> str:
    return "," if _suffix(path) == ".csv" else "\t"


def _best_of_each(network: Network, rows: np.ndarray, top: int) -> pd.DataFrame:
    """Each regulator's best targets in the whole plan, best first overall."""
    top, itself = min(top, len(network.genes) - 1), network.arrays["regulators"][rows]
    columns, scores = np.empty((len(rows), top), np.int64), np.empty((len(rows), top))
    for part, block in network.score_blocks(rows, np.arange(len(network.genes))):
        block[np.arange(len(block)), itself[part]] = -np.inf
        bar = np.partition(block, -top, axis=1)[:, [-top]]
        above, tied = block > bar, block == bar
        tied &= tied.cumsum(axis=1) <= top - above.sum(axis=1, keepdims=True)  # ties go by name, on any processor
        columns[part] = np.nonzero(above | tied)[1].reshape(-1, top)
        scores[part] = np.take_along_axis(block, columns[part], axis=1)
    order, names = np.argsort(-scores, axis=None, kind="stable"), network.genes.astype(object)
    ends = {"regulator": names[itself[order // top]], "target": names[columns.ravel()[order]]}
    return pd.DataFrame(ends | {"score": scores.ravel()[order]})


def _refuse_names(edges: pd.DataFrame, pattern: str, format: str) -> None:
    for name in pd.unique(edges[["regulator", "target"]].to_numpy().ravel()):
        if re.search(pattern, name):
            raise InputError(f"{format} cannot hold the gene name {name!r}, which has a control character. Rename it.")
