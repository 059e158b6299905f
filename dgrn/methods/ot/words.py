"""Plain words for Double OT's stages and columns."""

from dgrn.methods.telling import ENDS, KNOWN, driver_columns
from dgrn.story import Column, Columns

UNNAMED = "condition 1", "condition 2"
STAGES = {
    "profiles": "Removing broad trends",
    "prior": "Weighing the known network",
    "changes": "Testing gained and lost edges",
    "align": "Pairing the samples",
    "sinkhorn": "Matching regulators to targets",
    "Sinkhorn's error": "Distance from the solution",
    r"cost\.zarr": "Saving the cost matrix",
    "edges": "Picking the best edges",
    "direct": "Keeping the direct edges",
    "drivers": "Looking for drivers",
    "permutations": "Testing edges against shuffled data",
    "bootstrap": "Repeating on resampled data",
}


def table_columns(first: str, second: str, *, direct: bool, across: bool) -> dict[str, Columns]:
    """`first` and `second` name the conditions. `across` is for the paper's cost."""
    link = f"the regulator in {first} and the target in {second}" if across else "the two genes"
    mass = f"How much more closely {link} go together than with other genes" + ", helped by any known network" * (
        not across
    )
    mass += ". It ranks edges, and is no probability."
    edges = ENDS | {
        "score": Column("The evidence for an effect, given the target's other regulators; 0.69 is even odds.")
        if direct
        else Column(mass),
        "sign": Column(
            f"Positive if {link} rise together, negative if one falls as the other rises."
            + " With a known network, the regulator's activity counts, so this can differ from its mRNA's r."
            * (not across)
        ),
        "correlation": Column(f"Spearman's r between {link}, from -1 to 1."),
        "r_before": Column(
            f"The correlation of the two genes within {first}, from -1 to 1. Trends that many genes share are taken "
            "out first, so it is lower than a scatter plot suggests.",
            f"r in {first}",
        ),
        "r_after": Column(f"The same within {second}.", f"r in {second}"),
        "change": Column(f"The correlation in {second}, less that in {first}.", main=False),
        "change_q": Column("The share of chance findings to expect among changes at least this clear."),
        "known": KNOWN,
        "effect": Column("The correlation that is left, given the target's other regulators."),
        "mass": Column(mass, main=False),
        "q_value": Column("The share of chance findings to expect among edges with at least this support in the data."),
        "stability": Column("The share of resamplings in which the edge stayed among the best, from 0 to 1."),
    }
    genes = {
        "outgoing_mass": Column("The sum of its scores as a regulator, over all genes.", main=False),
        "incoming_mass": Column("The sum of its scores as a target, over all regulators.", main=False),
        "self_mass": Column("The part of both sums that links the gene with itself.", main=False),
    }
    pairs = {
        "before": Column(f"The sample in {first}.", first),
        "after": Column(f"Its partner in {second}.", second),
        "confidence": Column("The chance that both are of one subject; 1 where their names say so."),
    }
    kind = Column(
        f"Gained if the correlation more than doubles from {first} to {second}, lost if it more than halves, reversed "
        "if its sign turns; else stronger or weaker.",
        "what",
    )
    drivers = driver_columns(first, second)
    return {"edges": edges, "changes": edges | {"kind": kind}, "genes": genes, "pairs": pairs, "drivers": drivers}
