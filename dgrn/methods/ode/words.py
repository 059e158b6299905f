"""Plain words for the ODE search's stages, columns and statuses."""

from dgrn.methods.telling import ENDS, KNOWN, driver_columns
from dgrn.story import Column, Columns

STAGES = {
    "prepare": "Measuring the noise",
    "settings-.*": "Choosing the models' settings",
    r"search-round-\d+": "A first look for hubs",
    "search-(activities|inputs)": "Trying the regulators' activities in place of their mRNA",
    "search": "Fitting models to each gene",
}
STATUSES = {
    "ok": "Its regulators explain its time course.",
    "uninformative": "The time courses say nothing about its regulators; co-expression and any prior rank its edges.",
    "no_fit": "No model follows its time course, so the models' edges are doubtful.",
}
UNEXPLAINED = {"uninformative": "pointed to no regulator", "no_fit": "fitted no model"}  # after a count
PAPER_STATUSES = STATUSES | {
    "ok": "It varies, and some models follow its time course.",
    "uninformative": "The time courses say nothing about its regulators, so its edges are guesses.",
}

_EDGES = ENDS | {
    "score": Column("The probability of the edge, by the target's models or, where they fail, by co-expression."),
    "sign": Column("The likelier role of the regulator."),
    "frequency": Column("The share of the target's models that have the edge, from 0 to 1.", main=False),
    "activation": Column("The share of the target's models in which the regulator activates.", main=False),
    "inhibition": Column("The share in which it inhibits.", main=False),
    "group": Column("The regulator's group of look-alikes, which divide an edge between them; 0 if none.", main=False),
    "donors": Column("The number of donors in which the edge holds."),
    "known": KNOWN,
}
_PAPER_EDGES = _EDGES | {
    "score": Column("-log10 of the p-value."),
    "p_value": Column("The chance of so many models with the edge, were all regulators alike. It is not corrected."),
    "p_cv": Column("The largest p-value of the experiments in which the target varies.", main=False),
    "p_union": Column("The least p-value of any experiment.", main=False),
    "p_intersection": Column("The largest p-value of any experiment.", main=False),
    r"frequency_\d+": Column("The frequency in the experiment of this number.", main=False),
    r"p_\d+": Column("The p-value in the experiment of this number.", main=False),
}
_TARGETS = {
    "target": Column("The gene whose time course was fitted."),
    "status": Column("Whether its edges mean anything."),
    "tried": Column("The number of models fitted.", main=False),
    "accepted": Column("The number of models that fitted well enough to count.", main=False),
    r"accepted_\d+": Column("The same in the experiment of this number.", main=False),
    "best_error": Column("The best model's mean squared miss, relative to the gene's mean; 0.01 is about 10% off."),
    "log_bayes_factor": Column("The evidence for regulators over none, as a natural logarithm.", "evidence"),
    "unmeasured": Column("The probability that something unmeasured drives it, and none of the regulators."),
}
_MODELS = {
    "K": Column("The level of the regulator at which it has half its effect."),
    "r0": Column("The fastest rate at which the gene is made.", "top rate"),
    "d": Column("The rate at which its mRNA decays, for each unit of time.", "decay"),
    "e": Column("Its activation with no regulator: 0 is off, and 1 is half on.", "basal"),
    r"stimulus_\d+": Column("How far the experiment itself turns the gene on (positive) or off (negative)."),
    "weight": Column("This model's share of the evidence, among the gene's kept models."),
    "hill": Column("How steeply its regulators act.", "Hill coefficient"),
    "delay": Column("The time that a regulator's mRNA takes to act."),
    "offset": Column("Above 0 in a joint model, where the gene needs all of its activators at once.", main=False),
    "log_evidence": Column("The natural logarithm of the evidence for this model.", main=False),
    "error": Column("This model's mean squared miss, relative to the gene's mean."),
}
_GROUPS = {"group": Column("Genes with one number are look-alikes."), "gene": Column("A candidate regulator.")}
_KNOCK_DOWNS = {
    "perturbed": Column("The gene that is knocked out.", "knocked out"),
    "gene": Column("A gene that answers."),
    "before": Column("Its level before, in the data's unit."),
    "after": Column("Its predicted level, once all has settled."),
    "change": Column("After, less before."),
    "after_low": Column("The lower end of the range in which a measurement should fall 8 times in 10.", "from"),
    "after_high": Column("The upper end of that range.", "to"),
    "probability": Column("The share of plausible networks in which it moves this way by over a tenth."),
}


def table_columns(control: str, treated: str, *, paper: bool) -> dict[str, Columns]:
    return {
        "edges": _PAPER_EDGES if paper else _EDGES,
        "targets": _TARGETS,
        "models": _MODELS,
        "groups": _GROUPS,
        "drivers": driver_columns(control, treated),
        "knock_downs": _KNOCK_DOWNS,
    }
