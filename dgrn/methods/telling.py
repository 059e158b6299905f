"""The parts of their stories that the methods share."""

from typing import Any

import numpy as np
import pandas as pd

from dgrn.data.names import few, plural
from dgrn.network import Network
from dgrn.story import FALSE_SHARE, Column, Columns, Drivers, Fact, Verdict, counted

Q_RULE = f"q < {FALSE_SHARE}: about 1 in {1 / FALSE_SHARE:.0f} that pass may be chance."
KNOWN = Column("Whether the known network (--prior) lists the edge.")
ENDS: Columns = {
    "regulator": Column("The gene that may regulate."),
    "target": Column("The gene that may be regulated."),
}


def significant(table: pd.DataFrame, column: str) -> np.ndarray | None:
    """(rows,) bool, or None if the column is missing or holds no q-value."""
    if column not in table or (len(table) and table[column].isna().all()):
        return None
    return (table[column] < FALSE_SHARE).to_numpy()


def at_least(network: Network, passed: np.ndarray, noun: str) -> str:
    """The number of edges that pass, which is a lower bound where they reach the end of a list that was cut."""
    cut = network.cut_short and passed[-max(1, len(passed) // 100) :].any()
    return "At least " * bool(cut) + counted(int(passed.sum()), noun)


def drivers_of(network: Network, conditions: tuple[str, str], unit: str = "") -> Drivers | None:
    if (table := network.tables.get("drivers")) is None:
        return None
    if (passed := significant(table, "q_value")) is None:
        rule = "There are too few independent samples for a q-value that holds."
        return Drivers(table, Verdict(None, "Drivers were ranked, but not tested", rule), conditions, unit)
    sentence = f"{counted(int(passed.sum()), 'driver')} among {plural(len(table), 'candidate regulator')}"
    none = f"None has q < {FALSE_SHARE}. Single genes may still differ: they were not tested."
    return Drivers(
        table, Verdict(passed, sentence, f"The rule is {Q_RULE}" if passed.any() else none), conditions, unit
    )


def driver_columns(first: str, second: str) -> Columns:
    return {
        "regulator": Column("A candidate regulator."),
        "score": Column("The evidence that its activity differs; larger is stronger."),
        "direction": Column(f"Up (1) if it is more active in {second} than in {first}, down (-1) if less."),
        "q_value": Column("The share of chance findings to expect among regulators that are at least this sure."),
        "targets": Column("The number of genes from which its activity is judged.", "targets used"),
        "targets_z": Column(
            "How far those genes moved together; within 2 is usual for any regulator.", "targets' shift", main=False
        ),
        "own_change": Column(f"Its own mRNA in {second} less that in {first}, on the log scale.", "own mRNA"),
        "time": Column("When it turns: the time at which it reaches half of its largest difference.", "turns at"),
        "condition": Column("The treatment in which it differs most from the control."),
        "leading_targets": Column("The targets that speak most for the change; click the row for all ten."),
    }


def sample_facts(design: dict[str, Any]) -> list[Fact]:
    """From the keys `unused` and `files` of a run's record, which the first release did not write."""
    facts = []
    if "unused" in design:
        parts = [f"{count:,} {reason}" for reason, count in design["unused"].items() if count]
        facts.append(Fact("Samples not used", "; ".join(parts) or "none"))
    if design.get("files"):
        facts.append(Fact("Files", few(design["files"], 6)))
    return facts


def gene_fact(network: Network) -> Fact:
    genes, regulators, left_out = len(network.genes), len(network.regulators), len(network.tables.get("left_out", ()))
    roles = [f"{regulators:,} as regulators"] * (regulators < genes)
    roles += [f"{len(network.searched):,} as targets"] * (len(network.searched) < genes)
    used = f"{genes:,} used" + f" (in edges, {' and '.join(roles)})" * bool(roles)
    return Fact("Genes", used + f"; {left_out:,} left out" * bool(left_out))
