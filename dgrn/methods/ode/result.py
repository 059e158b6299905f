"""What the ODE subnetwork search found."""

from collections.abc import Callable
from typing import Self

import pandas as pd

from dgrn.data.names import few, plural
from dgrn.kinetics.findings import NO_FIT, OK, edges_per_target
from dgrn.methods.ode.predict_options import PredictOptions
from dgrn.network import Network
from dgrn.options import takes

SCORES = {
    "guided": "the weighted share of the target's models that have the regulator",
    "paper": "-log10 of the binomial p-value of the regulator's frequency in the target's accepted models",
}

# The score above which an edge counts in the closing lines, and how they say so.
BELIEVED = {
    "guided": (0.8, "can be believed (frequency above 0.8)"),
    "paper": (2.0, "passed the paper's test (p below 0.01)"),
}
SIGNIFICANT = 0.05  # a driver's q-value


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

    @property
    def believed(self) -> pd.DataFrame:
        """The edges that the data support. The rest of ``edges`` is only a ranking."""
        return self.edges[self.edges["score"] > BELIEVED[self.info["parameters"]["search"]][0]]

    def summary(self) -> str:
        if self.info["status"] == "dry run":
            return super().summary()
        count, words = len(self.believed), BELIEVED[self.info["parameters"]["search"]][1]
        edges = ("at least " * (count == self.top) + plural(count, "edge")) if count else "no edge"
        explained = int((self.targets["status"] == OK).sum())
        return f"{self.title}: {edges} {words}; {explained:,} of {plural(len(self.targets), 'target')} explained"

    def closing_lines(self) -> list[str]:
        lines = [self.summary()]
        if self.info["status"] == "dry run":
            return lines
        unfit, unexplained = int((self.targets["status"] == NO_FIT).sum()), int((self.targets["status"] != OK).sum())
        if unexplained:
            lines.append(
                f"Of the other targets, {unfit:,} fit no model, and for {unexplained - unfit:,} the data point to no "
                "regulator."
            )
        if len(believed := self.believed) < len(self.edges):
            lines.append(f"The {'other ' * bool(len(believed))}rows of the edge table are a ranking, not findings.")
        if "donors" in believed and len(believed):
            donors = len(set(self.arrays["subjects"]) - {""})
            most = int((2 * believed["donors"] > donors).sum())
            lines.append(f"{most:,} of the {plural(len(believed), 'edge')} hold in most of the {donors} donors.")
        if "drivers" in self.tables:
            lines.append(self._drivers_line())
        return lines

    def _drivers_line(self) -> str:
        found = self.drivers[self.drivers["q_value"] <= SIGNIFICANT]
        turns = found[["regulator", "direction", "time"]].itertuples(index=False)
        named = few((f"{name} ({'up' if way > 0 else 'down'} at {time:.3g})" for name, way, time in turns), 5)
        if found.empty:
            return f"No regulator differs from the control with q below {SIGNIFICANT}."
        return f"{plural(len(found), 'driver')} with q below {SIGNIFICANT}: {named}."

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
