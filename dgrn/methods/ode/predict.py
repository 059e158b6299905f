"""What a knock-down would do, by networks drawn from a finished search's ensemble."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd

from dgrn.data.limits import check_limit
from dgrn.data.names import few, plural
from dgrn.errors import InputError
from dgrn.io.output import writable
from dgrn.io.tables import write_table
from dgrn.kinetics.findings import Columns, join
from dgrn.kinetics.prediction import Models, Networks, Switches, changes_in_time, draw_networks, steady_change
from dgrn.methods.ode.kept_models import models_of
from dgrn.methods.ode.predict_options import PredictOptions
from dgrn.methods.ode.predict_states import Errors, Origin, choose_origin, measure_errors
from dgrn.network import Network, positions
from dgrn.runtime.clusters import open_pool, own_device
from dgrn.runtime.job import Job
from dgrn.runtime.progress import Board, log

MOST_ROWS = 100_000_000  # about 6 GB as a table
MOST_NODES = 50_000_000  # draws x genes x times, for one knock-down: about 4 GB
NODES_A_TASK = 500_000  # a few tenths of a second
SILENT = 0.02  # of a gene's highest level
LEAST_CHANGE = 0.1  # of a gene's level: a smaller change does not count towards `probability`


class _Shared(NamedTuple):
    """What every task needs."""

    networks: Networks
    before: np.ndarray  # (genes,)
    shown: np.ndarray  # the genes that have models
    errors: Errors
    scores: np.ndarray  # (2, draws): normal scores, for the model's error and for the measurement's
    share: float
    times: np.ndarray  # empty for the steady state
    gap: float
    interval: float
    top: int | None


def predictions(network: Network, options: PredictOptions, *, aside: bool = False) -> pd.DataFrame:
    """A row for each knock-down and gene, and perhaps time; within a knock-down, the largest change first.

    `aside` is for a report: it knocks the named genes down one at a time, in this thread, and logs nothing.
    """
    path = None if options.out is None else writable(options.out, options.overwrite)
    models, genes = _models(network), network.genes.astype(object)
    knock_downs = _knock_downs(network, options)
    knock_downs = list(np.concatenate(knock_downs)[:, None]) if aside else knock_downs
    shown, moments = np.unique(models.gene), max(len(options.times), 1)
    rows = len(knock_downs) * min(len(shown), options.top or len(shown)) * moments
    check_limit(rows, MOST_ROWS, "rows", "this prediction", "Keep fewer genes with --top.")
    nodes = options.draws * len(genes) * moments
    check_limit(nodes, MOST_NODES, "draws x genes x times", "this prediction", "Ask for fewer --times or --draws.")

    origin = choose_origin(network, models, options)
    if not aside:
        _tell(network, origin, shown, knock_downs)
    rng, errors = np.random.default_rng(options.seed), measure_errors(network)
    normal = [NormalDist().inv_cdf((draw + 0.5) / options.draws) for draw in range(options.draws)]
    shared = _Shared(
        draw_networks(models, _switches(network, errors), origin.states, options.draws, rng),
        origin.before,
        shown,
        errors._replace(noise=errors.noise * np.sqrt(1 + 1 / origin.samples)),  # `before` was measured too
        rng.permuted([normal, normal], axis=1),
        options.to,
        np.array(options.times),
        network.info["settings"]["time_unit"],
        options.interval,
        options.top,
    )
    numbered = list(enumerate(knock_downs))
    found = _batch(shared, numbered) if aside else _on_workers(shared, numbered, max(1, NODES_A_TASK // nodes), options)
    names = np.array(["+".join(genes[knocked]) for knocked in knock_downs], object)
    table = pd.DataFrame(found | {"perturbed": names[found["perturbed"]], "gene": genes[found["gene"]]}, copy=False)
    if path:
        write_table(table, path, "," if ".csv" in path.suffixes else "\t")
    return table


def _tell(network: Network, origin: Origin, shown: np.ndarray, knock_downs: list[np.ndarray]) -> None:
    genes = network.genes
    log.info("Knock-downs start from %s.", origin.words)
    if unmodelled := np.setdiff1d(network.arrays["regulators"], shown).tolist():
        log.warning(
            f"{plural(len(unmodelled), 'regulator')} had no model of their own ({few(genes[unmodelled])}), so "
            "effects that pass through them are missed. A run without --targets has them."
        )
    knocked = np.unique(np.concatenate(knock_downs))
    if len(silent := knocked[origin.before[knocked] < SILENT * np.nanmax(network.arrays["values"][knocked], axis=1)]):
        log.warning(
            f"{plural(len(silent), 'gene')} to knock down had next to no expression there ({few(genes[silent])}), so "
            "little can follow. --state and --course choose another place to start."
        )


def _models(network: Network) -> Models:
    if network.info["status"] == "dry run":
        raise InputError("A dry run has no models to predict from.")
    if "log_evidence" not in network.models:
        raise InputError("The paper's search does not weigh its models, so it cannot predict. Use --search guided.")
    if network.models.empty:
        raise InputError("This run kept no models to predict from. Run it again without --keep 0.")
    return models_of(network.models, network.genes, len(network.regulators), network.info["settings"])


def _switches(network: Network, errors: Errors) -> Switches:
    from scipy import sparse

    trusted, edges, index = 1 - errors.misfit, network.edges, pd.Index(network.genes)
    if "unmeasured" in network.targets:
        trusted[index.get_indexer(network.targets["target"])] *= 1 - network.targets["unmeasured"].to_numpy()
    # An edge whose sign is in doubt has no expected effect.
    signed = (edges["activation"] - edges["inhibition"]).to_numpy(float)
    ends = index.get_indexer(edges["target"]), index.get_indexer(edges["regulator"])
    matrix = sparse.csr_array((signed, ends), (len(index), len(index)))
    return Switches(1 - trusted, np.nanmax(network.arrays["values"], axis=1), matrix)


def _knock_downs(network: Network, options: PredictOptions) -> list[np.ndarray]:
    """The genes of each, as indices."""
    regulators = network.arrays["regulators"]
    if options.each:
        return list(regulators[:, None])
    knocked = pd.unique(positions(options.knock_down, network.genes, "genes"))
    if others := np.setdiff1d(knocked, regulators).tolist():
        raise InputError(
            f"The run did not have {few(network.genes[others])} among its --regulators, so its models say nothing "
            "about that knock-down."
        )
    return [knocked]


def _on_workers(shared: _Shared, numbered: list[tuple[int, np.ndarray]], size: int, options: PredictOptions) -> Columns:
    batches, board = [numbered[start : start + size] for start in range(0, len(numbered), size)], Board("Prediction")
    with open_pool(options, own_device(options), board=board) as (pool, _):
        job = Job(pool, "cpu", None, 0, {"seconds": {}}, board)
        done = dict(job.map("predict", _batch, shared, batches, unit="knock-downs", sizes=list(map(len, batches))))
    return join(done.pop(index) for index in range(len(batches)))


def _batch(shared: _Shared, knock_downs: list[tuple[int, np.ndarray]]) -> Columns:
    return join(_one(shared, number, knocked) for number, knocked in knock_downs)


def _one(shared: _Shared, number: int, knocked: np.ndarray) -> Columns:
    if len(shared.times):
        changes = changes_in_time(shared.networks, knocked, shared.share, shared.times, shared.gap)
    else:
        changes = steady_change(shared.networks, knocked, shared.share)[None]
    means = changes.mean(axis=1)
    others = np.setdiff1d(shared.shown, knocked)
    others = others[np.argsort(-np.abs(means[:, others]).max(axis=0), kind="stable")[: shared.top]]
    genes = np.concatenate([knocked, others])
    before, (noise, floor, misfit) = shared.before[genes], (each[genes] for each in shared.errors)
    changes, means = changes[:, :, genes], np.maximum(means[:, genes], -before)
    means[:, : len(knocked)] = (shared.share - 1) * before[: len(knocked)]

    of_model, of_measurement = shared.scores[:, :, None]
    after = np.maximum(before + changes * (1 + misfit * of_model), 0)
    measured = np.maximum(after + noise * (after + floor) * of_measurement, 0)
    low, high = np.quantile(measured, [0.5 - shared.interval / 2, 0.5 + shared.interval / 2], axis=1)
    low[:, : len(knocked)] = high[:, : len(knocked)] = shared.share * before[: len(knocked)]
    probability = np.mean(changes * np.sign(means)[:, None] > LEAST_CHANGE * (before + floor * noise), axis=1)

    moments = len(changes)
    values = {
        "after": before + means,
        "change": means,
        "after_low": low,
        "after_high": high,
        "probability": probability,
    }
    return {
        "perturbed": np.full(len(genes) * moments, number, np.int32),
        "gene": np.repeat(genes, moments).astype(np.int32),
        "before": np.repeat(before, moments).astype(np.float32),
        **{name: column.T.ravel().astype(np.float32) for name, column in values.items()},
        **({"time": np.tile(shared.times, len(genes))} if len(shared.times) else {}),
    }


def closing_line(table: pd.DataFrame) -> str:
    """How many changes are likely, and the first of them."""
    knock_downs = table["perturbed"].unique()
    own = table["perturbed"] == table["gene"] if len(knock_downs) > 1 else table["gene"].isin(knock_downs[0].split("+"))
    likely = table[(table["probability"] >= 0.5) & ~own].drop_duplicates(["perturbed", "gene"])
    if likely.empty:
        return "No other gene is likely to change"
    if len(knock_downs) == 1:
        moves = (f"{gene} {'up' if change > 0 else 'down'}" for gene, change in likely[["gene", "change"]].to_numpy())
        return f"{plural(len(likely), 'gene')} likely to change ({few(moves, 6)})"
    counts = likely["perturbed"].value_counts(sort=False).sort_values(ascending=False, kind="stable")
    most = few((f"{name}: {count:,}" for name, count in counts.items()), 6)
    return f"{len(counts):,} of {len(knock_downs):,} knock-downs likely to change other genes ({most})"
