"""Simulate one network, and from it both two conditions and two time courses, in data/ beside this file."""

from pathlib import Path

import dgrn

GENES, SAMPLES = 100, 40


def make_data(folder: Path, seed: int = 0) -> None:
    experiments, truth = dgrn.simulate_kinetics(GENES, seed=seed)
    before, after, _ = dgrn.simulate_samples(GENES, SAMPLES, network=truth, seed=seed)
    folder.mkdir(exist_ok=True)
    tables = {"before": before, "after": after, "experiment1": experiments[0], "experiment2": experiments[1]}
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.tsv", sep="\t")
    truth.to_csv(folder / "truth.tsv", sep="\t", index=False)


if __name__ == "__main__":
    make_data(Path(__file__).parent / "data")
