"""The fused cost: evidence within each condition, across them, and from a known network, in one transport."""

from dataclasses import replace
from typing import Any

import numpy as np

from dgrn.transport.fused.design import Design, residuals
from dgrn.transport.fused.learning import learn_guide
from dgrn.transport.fused.plan import FusedPlan, solve_here
from dgrn.transport.fused.problem import FusedProblem
from dgrn.transport.fused.profiles import make_profiles

__all__ = ["FusedPlan", "fused_plan"]


def fused_plan(
    values: np.ndarray,
    regulators: np.ndarray,
    *,
    groups: np.ndarray | None = None,
    prior: Any = None,
    device: str = "cpu",
) -> FusedPlan:
    """The plan of one table of finite log values, genes x samples, on the calling thread.

    ``regulators`` are indices of genes. Samples are centred within their ``groups``, which are codes from 0. ``prior``
    is a regulators x genes sparse matrix of weights up to 1, negative for repression.
    """
    count = values.shape[1]
    covariates = np.zeros((count, 0)) if groups is None else np.eye(groups.max() + 1)[groups]
    profiles, _ = make_profiles(residuals(values, Design(count, covariates, np.arange(count))))
    plan = solve_here(FusedProblem(profiles, regulators), device)
    guide = None if prior is None else learn_guide(plan, prior.tocsr(), device)
    return solve_here(replace(plan.problem, guide=guide), device) if guide else plan
