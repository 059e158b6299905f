"""What the matplotlib figures share."""

from typing import Any

from dgrn.errors import InputError
from dgrn.network import Network

COLOURS = {1: "#2466d1", -1: "#d24d1e", 0: "#8a95a5"}  # by sign, as on the page
CONDITIONS = "#0b8579", "#8347cf"
INK, LEAF = "#33425b", "#b4c0d1"


def literal(name: str) -> str:
    """A name that matplotlib will not typeset as a formula."""
    return str(name).replace("$", r"\$")


def new_figure(width: float, height: float, count: int = 1, across: int = 4, **options: Any) -> tuple[Any, list[Any]]:
    """``count`` panels of this size."""
    from matplotlib import pyplot

    columns = min(count, across)
    rows = -(-count // columns)
    size = width * columns, height * rows
    figure, grid = pyplot.subplots(rows, columns, figsize=size, layout="constrained", squeeze=False, **options)
    for spare in grid.flat[count:]:
        spare.remove()
    for axes in grid.flat[:count]:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelbottom=True)  # a panel above a removed one has no other axis to read
    return figure, list(grid.flat[:count])


def checked(network: Network) -> Network:
    if not isinstance(network, Network):
        raise InputError("Plots take a Network. dgrn.open_run(folder) gives a run's.")
    return network


def transport_of(network: Network) -> Network:
    if checked(network).transport is None:
        raise InputError("This plot needs a run of Double OT.")
    return network.transport


def kinetics_of(network: Network) -> Network:
    if checked(network).kinetics is None:
        raise InputError("This plot needs a run of ODE subnetwork search.")
    return network.kinetics
