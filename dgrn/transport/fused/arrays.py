"""A fused plan as named arrays, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dgrn.transport.fused.across import Across
from dgrn.transport.fused.guide import Guide
from dgrn.transport.fused.plan import FusedPlan
from dgrn.transport.fused.problem import FusedProblem
from dgrn.transport.fused.profiles import Profiles

_PARTS: dict[str, Any] = {"profiles": Profiles, "across": Across, "guide": Guide}
_CSR = "data", "indices", "indptr"


def plan_arrays(plan: FusedPlan) -> dict[str, np.ndarray]:
    """Each is named part_field, and a sparse matrix's three part_field_data, _indices and _indptr."""
    arrays = {"regulators": plan.problem.regulators, "log_v": plan.log_v}
    for part in _PARTS:
        record = getattr(plan.problem, part)
        for field, value in record._asdict().items() if record else ():
            if hasattr(value, "indptr"):
                arrays |= {f"{part}_{field}_{name}": getattr(value, name) for name in _CSR}
            else:
                arrays[f"{part}_{field}"] = np.asarray(value)
    return arrays


def plan_from_arrays(arrays: Mapping[str, np.ndarray], reg: float, relax: float) -> FusedPlan:
    def read(name: str) -> Any:
        if name in arrays:
            return arrays[name] if arrays[name].ndim else arrays[name].item()
        from scipy import sparse

        shape = len(arrays["regulators"]), len(arrays["log_v"])
        return sparse.csr_array(tuple(arrays[f"{name}_{each}"] for each in _CSR), shape)

    parts = {
        part: kind._make(read(f"{part}_{field}") for field in kind._fields)
        for part, kind in _PARTS.items()
        if f"{part}_{kind._fields[0]}" in arrays
    }
    return FusedPlan(FusedProblem(regulators=arrays["regulators"], reg=reg, relax=relax, **parts), arrays["log_v"])
