"""What the ODE subnetwork search found."""

from collections.abc import Callable
from typing import Self

import pandas as pd

from dgrn.kinetics.findings import edges_per_target
from dgrn.methods.ode.predict_options import PredictOptions
from dgrn.methods.ode.story import tell
from dgrn.methods.ode.words import STAGES
from dgrn.network import Network
from dgrn.options import takes
from dgrn.story import Story


class OdeNetwork(Network):
    title = "ODE subnetwork search"
    stage_words = STAGES
    sign_words = "activates", "inhibits"
    written = "edges", "targets", "models", "groups", "left_out", "drivers", "activity"

    @property
    def kinetics(self) -> Self:
        return self

    @property
    def story(self) -> Story:
        return tell(self)

    @property
    def predict(self) -> Callable[..., pd.DataFrame]:  # type: ignore[override]
        """A function whose keywords are those of `PredictOptions`."""

        @takes(PredictOptions)
        def predict(options: PredictOptions) -> pd.DataFrame:
            """What knocking genes down would do to all others, by networks drawn from the ensemble.

            The columns are ``perturbed gene before after change after_low after_high probability``, and ``time``
            with ``times``. Each keyword is the flag of ``dgrn predict`` with the same name.
            """
            from dgrn.methods.ode.predict import predictions

            return predictions(self, options)

        return predict

    def _dropped_edges(self) -> bool:
        most = edges_per_target(self.top, len(self.searched))
        return super()._dropped_edges() or bool(
            most and len(self.edges) and self.edges["target"].value_counts().max() >= most
        )
