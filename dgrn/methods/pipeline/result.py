"""What the pipeline found."""

from typing import Any

import pandas as pd

from dgrn.methods.ode.result import OdeNetwork
from dgrn.methods.ot.result import OtNetwork
from dgrn.methods.pipeline.story import tell
from dgrn.network import Genes, Network
from dgrn.story import Story


class PipelineNetwork(Network):
    """The merged edges of both stages. What only one method can answer, its stage answers."""

    title = "Double OT, then the ODE subnetwork search"
    stage_words = OtNetwork.stage_words | OdeNetwork.stage_words | {"ot": OtNetwork.title, "ode": OdeNetwork.title}

    @property
    def story(self) -> Story:
        return tell(self)

    @property
    def transport(self) -> Any:
        return self.stages["ot"]

    @property
    def kinetics(self) -> Any:
        return self.stages["ode"]

    def interactions(self, edges: pd.DataFrame) -> pd.Series:
        """Only an edge that the search has signed says more than a correlation does."""
        return self.kinetics.interactions(edges).where(edges["ode_sign"] != 0, self.transport.interactions(edges))

    @property
    def sign_words(self) -> tuple[str, str]:  # type: ignore[override]
        return self.kinetics.sign_words

    def _dropped_edges(self) -> bool:
        return any(stage.cut_short for stage in self.stages.values()) or super()._dropped_edges()

    def scores(self, regulators: Genes | None = None, targets: Genes | None = None) -> pd.DataFrame:
        return self.transport.scores(regulators, targets)

    def predict(self, *arguments: Any, **keywords: Any) -> pd.DataFrame:
        return self.kinetics.predict(*arguments, **keywords)
