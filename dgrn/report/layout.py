"""Where to draw each gene: stress majorisation within a connected component, then the components packed."""

import numpy as np
import pandas as pd

ASPECT = 1.55  # width / height of the picture
MARGIN = (0.55, 0.45)  # around a component
CLEARANCE = 0.9  # between two genes
ROUNDS = 60


def lay_out(edges: pd.DataFrame) -> pd.DataFrame:
    """x and y for each gene of these edges, in lengths of a short edge. The same edges give the same picture."""
    from scipy import sparse
    from scipy.sparse import csgraph

    ends, genes = pd.factorize(edges[["regulator", "target"]].to_numpy().ravel())
    places = np.zeros((len(genes), 2))
    if len(genes):
        pairs = np.unique(np.sort(ends.reshape(-1, 2), axis=1), axis=0).astype(np.int32)
        degree = np.bincount(pairs.ravel())
        # A hub's neighbours need room, and a knot of hubs more.
        lengths = 0.3 * np.sqrt(degree[pairs]).sum(axis=1) + 0.4 * degree[pairs].min(axis=1) ** 0.8
        graph = sparse.csr_array((lengths, tuple(pairs.T)), shape=(len(genes),) * 2)
        count, component = csgraph.connected_components(graph, directed=False)
        distances = csgraph.shortest_path(graph, directed=False)
        members = sorted((np.flatnonzero(component == k) for k in range(count)), key=len, reverse=True)
        shapes = [_unfold(distances[np.ix_(part, part)]) for part in members]
        for part, shape, centre in zip(members, shapes, _pack(shapes), strict=True):
            places[part] = shape + centre
    return pd.DataFrame(places, index=genes, columns=["x", "y"])


def _unfold(distances: np.ndarray) -> np.ndarray:
    """(genes, 2) around the origin and wider than high, as far apart as the graph has them."""
    if len(distances) == 2:
        return np.array([[-0.5, 0], [0.5, 0]])
    # Start from the principal axes of the distances to some of the genes.
    squares = distances[:, :: max(1, len(distances) // 50)] ** 2
    places = _principal(squares - squares.mean(axis=1, keepdims=True))
    places *= distances.max() / max(np.ptp(places), 1e-9)
    places = (places + np.random.default_rng(0).normal(0, 0.2, places.shape)).astype(np.float32)
    inverse = np.divide(1, distances, out=np.zeros(distances.shape, np.float32), where=distances > 0)
    weights = inverse**2
    solver = np.linalg.inv(np.diag(weights.sum(axis=1)) - weights + np.float32(1 / len(weights)))
    for _ in range(ROUNDS):
        x, y = places.T
        pull = inverse / np.sqrt((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2 + np.float32(1e-6))
        places = solver @ (pull.sum(axis=1)[:, None] * places - pull @ places)
    places = _principal(_parted(places.astype(float)))
    return places - (places.max(axis=0) + places.min(axis=0)) / 2


def _parted(places: np.ndarray) -> np.ndarray:
    """Genes that are far apart in the graph can still land on one another."""
    from scipy.spatial import KDTree

    for _ in range(ROUNDS):
        one, other = KDTree(places).query_pairs(CLEARANCE, output_type="ndarray").T
        apart = places[one] - places[other]
        push = apart * (CLEARANCE / np.maximum(np.linalg.norm(apart, axis=1, keepdims=True), 1e-9) - 1) / 3
        np.add.at(places, one, push)
        np.add.at(places, other, -push)
    return places


def _principal(points: np.ndarray) -> np.ndarray:
    left, sizes, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    return left[:, :2] * sizes[:2]


def _pack(shapes: list[np.ndarray]) -> list[np.ndarray]:
    """A centre for each shape: the free grid point nearest the middle, where a shape takes up its bounding box."""
    halves = np.array([np.abs(shape).max(axis=0) for shape in shapes]) + MARGIN
    reach = 1.6 * np.sqrt(halves.prod(axis=1).sum()) + 3 * halves.max()
    axis = np.linspace(-reach, reach, 201)
    x, y = (each.ravel() for each in np.meshgrid(axis, axis))
    order = np.argsort(np.abs(x / ASPECT) ** 4 + np.abs(y) ** 4, kind="stable")
    x, y = x[order], y[order]
    centres, free, size = list[np.ndarray](), np.ones(len(x), bool), None

    def block(centre: np.ndarray, apart: np.ndarray) -> None:
        free[(np.abs(x - centre[0]) < apart[0]) & (np.abs(y - centre[1]) < apart[1])] = False

    for half in halves:
        if size is None or not np.allclose(half, size):  # the many lone edges share one map of free points
            free[:], size = True, half
            for centre, other in zip(centres, halves, strict=False):
                block(centre, half + other)
        at = free.argmax()
        centres.append(np.array([x[at], y[at]]))
        block(centres[-1], 2 * half)
    return centres
