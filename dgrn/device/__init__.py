"""Where arrays live and kernels run. ``lanes.py`` says how to write a kernel that serves both devices."""

from dgrn.device.choice import choose_device, gpu_problem
from dgrn.device.devices import Device, get_device, self_test_problem

__all__ = ["Device", "choose_device", "get_device", "gpu_problem", "self_test_problem"]
