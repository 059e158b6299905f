"""What the ODE subnetwork search found."""

from typing import Self

from dgrn.kinetics.findings import edges_per_target
from dgrn.network import Network

SCORES = {
    "guided": "the weighted share of the target's models that have the regulator",
    "paper": "-log10 of the binomial p-value of the regulator's frequency in the target's accepted models",
}


class OdeNetwork(Network):
    title = "ODE subnetwork search"
    sign_words = "activates", "inhibits"
    written = "edges", "targets", "models", "groups", "left_out", "drivers", "activity"

    @property
    def kinetics(self) -> Self:
        return self

    @property
    def meaning(self) -> str:  # type: ignore[override]
        return f"The score is {SCORES[self.info['parameters']['search']]}; the sign is the likelier role."

    def _dropped_edges(self) -> bool:
        most = edges_per_target(self.top, len(self.searched))
        return super()._dropped_edges() or bool(
            most and len(self.edges) and self.edges["target"].value_counts().max() >= most
        )
