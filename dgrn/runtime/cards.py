"""Narrows a job to as many of its node's GPUs as it asked for, where the batch system has not."""

import os
import re
import socket
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from dgrn.errors import RunError


class Card(NamedTuple):
    busy: bool  # whether some process computes on it
    used: int  # bytes
    number: int  # in the order of the PCI bus
    identity: str  # the same for every job on the node, whichever cards each may see


def _granted() -> list[str]:
    """The cards that Altair's Grid Engine or Torque gave the job, by their numbers."""
    granted = os.environ.get("SGE_HGR_gpu", "")  # noqa: SIM112 (the resource's own name, such as "gpu0 gpu3")
    with suppress(KeyError, OSError):
        granted = granted or Path(os.environ["PBS_GPUFILE"]).read_text()  # lines such as "node7-gpu1"
    return re.findall(r"(?:gpu|(?<!\S))(\d+)(?!\S)", granted)


def _survey() -> list[Card]:
    """The cards that this process can open, idle ones first. Asking takes none of them."""
    import pynvml

    pynvml.nvmlInit()
    found = []
    for index in range(pynvml.nvmlDeviceGetCount()):
        with suppress(pynvml.NVMLError):
            handle, busy, used = pynvml.nvmlDeviceGetHandleByIndex(index), False, 0
            with suppress(pynvml.NVMLError):  # not every card tells
                used = pynvml.nvmlDeviceGetMemoryInfo(handle).used
                busy = bool(pynvml.nvmlDeviceGetComputeRunningProcesses(handle))
            found.append(Card(busy, used, index, pynvml.nvmlDeviceGetUUID(handle)))
    return sorted(found)


def _claim(card: Card, claims: ExitStack) -> bool:
    """Jobs that start together see the same idle cards, so each marks its own.

    The mark is a socket's name, which holds for every user of the node and ends with the process. Nothing listens.
    """
    try:
        claims.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0dgrn-{card.identity}")
    except OSError:
        return False
    return True


def _choose(count: int, claims: ExitStack) -> list[str]:
    """Cards that no other dgrn job has, as far as there are any."""
    own: list[Card] = []
    shared: list[Card] = []
    for card in _survey():
        if len(own) < count:
            (own if _claim(card, claims) else shared).append(card)
    return [str(card.number) for card in (own + shared)[:count]]


def take(count: int, claims: ExitStack) -> None:
    """Leave this process and its children ``count`` GPUs at most. They stay claimed while the stack is open."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        os.environ["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"
        cards = _granted() or _choose(count, claims)
    else:
        cards = [card for card in visible.split(",") if card not in ("", "-1", "NoDevFiles")]
    if not cards:
        raise RunError(f"{socket.gethostname()} gives this job no GPU. Check the job's request for GPUs.")
    os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(cards[:count])
    print(f"GPUs on {socket.gethostname()}: {os.environ['CUDA_VISIBLE_DEVICES']}", flush=True)
