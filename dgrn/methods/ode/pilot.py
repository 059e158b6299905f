"""The short searches by which the guided search chooses its settings."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dgrn.kinetics.findings import Columns
from dgrn.kinetics.guided.launch import Batch, Effort, Models, no_models
from dgrn.kinetics.guided.layout import MISFIT
from dgrn.kinetics.guided.problem import Settings
from dgrn.kinetics.guided.search import Search, weigh_batch
from dgrn.kinetics.guided.settings import USUAL
from dgrn.methods.ode.batches import gathered
from dgrn.runtime.job import Job

PILOT = Effort(chains=1, sweeps=4, screens=2)
GENES, FURTHER_GENES = 32, 96


@dataclass(frozen=True)
class PilotSearches:
    """A ``settings.Pilot`` on some of the `sample`."""

    job: Job
    shared: Search
    sample: np.ndarray

    @cached_property
    def genes(self) -> np.ndarray:
        """The sample, with the half that needs regulators most first: the others say little of how they act."""
        if len(self.sample) <= GENES:
            return self.sample
        plain = no_models(self.shared.problem, len(self.sample))
        misfit = self._run("settings-genes", self.sample, [USUAL], plain)["states"][:, MISFIT]
        return self.sample[np.argsort(misfit < np.median(misfit), kind="stable")]

    def _run(self, stage: str, genes: np.ndarray, options: list[Settings], refit: Models | None = None) -> Columns:
        models = refit and Models(*(np.tile(array, (len(options), 1)) for array in refit))
        whole = Batch(np.tile(genes, len(options)), [each for each in options for _ in genes], models)
        # With few genes, luck in one short chain would not average out.
        effort = PILOT._replace(chains=1 + (2 * len(self.sample) <= GENES))
        return gathered(self.job, stage, weigh_batch, self.shared._replace(effort=effort), whole)

    def search(self, stage: str, options: list[Settings]) -> tuple[np.ndarray, list[Models]]:
        found = self._run(stage, self.genes[:GENES], options)
        members, states = (np.split(found[name], len(options)) for name in Models._fields)
        return found["evidence"].reshape(len(options), -1), list(map(Models, members, states))

    def refit(self, stage: str, options: list[Settings], models: Models) -> np.ndarray:
        return self._run(stage, self.genes[:GENES], options, models)["evidence"].reshape(len(options), -1)

    def second_opinion(self, stage: str, options: list[Settings]) -> np.ndarray:
        genes = self.genes[GENES : GENES + FURTHER_GENES]
        evidence = self._run(stage, genes, options)["evidence"] if len(genes) else np.zeros(0)
        return evidence.reshape(len(options), len(genes))

    def refit_sample(self, stage: str, options: list[Settings], models: Models) -> np.ndarray:
        """As `refit`, with a model for each gene of the sample, in increasing order."""
        return self._run(stage, np.sort(self.sample), options, models)["evidence"].reshape(len(options), -1)
