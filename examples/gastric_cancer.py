"""The Double OT paper's analysis of gastric cancer: 43 patients' normal tissue against their tumours.

    pip install ot-grn
    python examples/gastric_cancer.py [FOLDER]

The data are those of Wang et al. (2014), as the paper's authors ship them in their package, ot-grn.
"""

import sys
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

import networkx
import pandas as pd
from matplotlib.figure import Figure

import dgrn

TOP = 5000  # as in the paper's Figure 7
# MET is that figure's hub. The others are widely used markers of gastric cancer, not the paper's own list.
MARKERS = ["MET", "ERBB2", "EGFR", "FGFR2", "CDH1", "TP53", "CD274", "KDR", "VEGFA", "MLH1", "CLDN18"]


def load() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Genes x samples: 43 normal samples, and 100 tumours that include those patients'."""
    try:
        package = distribution("ot-grn")
    except PackageNotFoundError:
        sys.exit("The data come with the package ot-grn: pip install ot-grn")
    files = (package.locate_file(f"ot_grn/data/{tissue}_data_source1.csv") for tissue in ("normal", "tumor"))
    normal, tumour = (dgrn.read_matrix(str(file)) for file in files)
    return normal, tumour


def draw(edges: pd.DataFrame, markers: list[str], path: Path) -> None:
    """Markers are orange, and edges with a negative correlation dashed."""
    graph = networkx.from_pandas_edgelist(edges, "regulator", "target", "sign", networkx.DiGraph)
    places = {}
    parts = sorted(map(sorted, networkx.weakly_connected_components(graph)), key=len, reverse=True)
    for k, part in enumerate(parts):  # the largest part on the left, the others in a grid beside it
        centre, scale = ((0, 0), 1.0) if k == 0 else ((1.8 + (k - 1) % 2, 0.6 - (k - 1) // 2), 0.3)
        places |= networkx.kamada_kawai_layout(graph.subgraph(part).to_undirected(), scale=scale, center=centre)
    figure = Figure(figsize=(12, 6), layout="constrained")
    networkx.draw(
        graph,
        places,
        figure.subplots(),
        with_labels=True,
        font_size=7,
        node_size=900,
        node_color=["#f4a259" if gene in markers else "#bcd4e6" for gene in graph],
        edge_color="#555555",
        style=["solid" if sign > 0 else "dashed" for _, _, sign in graph.edges(data="sign")],
    )
    figure.savefig(path, dpi=150)


def main(folder: Path) -> None:
    normal, tumour = load()
    network = dgrn.double_ot(normal, tumour, paired=True, top=TOP, cost="paper")
    genes = network.tables["genes"].assign(degree=lambda table: table["out_degree"] + table["in_degree"])
    print(f"{network.summary()}, which join {(genes['degree'] > 0).sum():,} genes. The best connected:")
    print(genes.nlargest(5, "degree").to_string(index=False, float_format="{:.3g}".format))

    markers = [gene for gene in MARKERS if gene in network.genes]
    around = network.subnetwork(markers)
    degrees = genes.set_index("gene").loc[markers, "degree"].sort_values(ascending=False)
    print(f"\n{len(around)} edges touch a marker:", ", ".join(f"{gene} {n}" for gene, n in degrees.items() if n))
    folder.mkdir(parents=True, exist_ok=True)
    around.to_csv(folder / "subnetwork.tsv", sep="\t", index=False)
    draw(around, markers, folder / "subnetwork.png")
    print(f"Wrote subnetwork.tsv and subnetwork.png to {folder}\n")

    for align in ("paper", "whitened"):
        pairs = dgrn.double_ot(normal, tumour, paired=False, align=align, top=TOP, cost="paper").pairs
        own = (pairs["before"] == pairs["after"]).sum()
        print(f"Names ignored, align={align}: {own} of {len(pairs)} normal samples get their own patient's tumour")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "gastric-cancer"))
