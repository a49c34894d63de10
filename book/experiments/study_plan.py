"""Which runs make up the replication of Shi and Li, and their settings."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np
import recsys_utils as ru
from scipy.stats import loguniform
from sklearn.model_selection import ParameterSampler

Settings = dict[str, Any]

SMALL, LARGE = ("ml-100k", "sushi"), ("jester-3", "ml-1m")
SEEDS = (0, 1, 2)
TRIALS = 8  # for every tuned method: its defaults and seven random draws
SIZES = {  # the paper's K1 and K2, and the K1 of its sweep
    "sushi": (80, 50, (30, 50, 80)),
    "jester-3": (80, 100, (30, 50, 80)),
    "ml-100k": (100, 50, (50, 100, 300)),
    "ml-1m": (500, 50, (100, 300, 500)),
}
METHODS = {
    **{name: name for name in ("MF", "PMF", "BiasSVD", "SVDpp", "LMaFit")},
    **{"MCbyDMF": "MCbyDMF", "DMF1": "DMF", "DMF2": "DMF"},
    **{name: name for name in ("LMaFitDMF", "AutoRec", "Baseline")},
}
NOT_IN_THE_PAPER = ("AutoRec", "Baseline")
# With the paper's settings these are slow, and no verdict on them is close.
ONE_SEED = [("jester-3", "DMF1"), ("jester-3", "DMF2"), ("ml-1m", "DMF2")]
SCHEMES = ("two-stage", "alternating", "joint")


@dataclass
class Job:
    """One recorded row. Of several candidates, validation error picks one."""

    study: str
    dataset: str
    method: str
    variant: str
    seed: int
    candidates: list[Settings]
    stage_one: list[Settings] = field(default_factory=list)
    stage_one_method: str = "LMaFit"
    stage_one_sees: str = "training"
    balanced: bool = True  # or the item vectors hold all of the scale
    penalty_beside: str = "sum"  # of the squared errors, or their "mean"


def build(method: str, settings: Settings, seed: int) -> Any:
    model = getattr(ru, METHODS[method])(**settings)
    if method == "DMF1":
        model.set_params(inputs="binary")
    if method != "Baseline":
        model.set_params(random_state=seed)
    return model


def published(method: str, dataset: str) -> Settings:
    """Return the paper's settings, carried over where it gives none."""
    K1, K2, _ = SIZES[dataset]
    raw: Settings = {"standardize": False}
    steps = raw | {"lr": 1e-4, "reg": 0.5, "n_epochs": 1000}
    deep = steps | {"biases": False, "patience": None}
    batched = deep | {"batch_size": 12500, "activation": "relu"}
    sgd = steps | {"n_factors": 100, "row_reg": 0, "anneal": False}
    dmf = batched | {"width": K2, "mask_target": False}
    return {
        **dict.fromkeys(("MF", "BiasSVD", "SVDpp"), sgd),
        **dict.fromkeys(("DMF1", "DMF2"), dmf),
        # An exact solve has no step size, and needs far fewer sweeps.
        "PMF": raw | {"n_factors": 100, "reg": 0.5, "n_epochs": 25},
        "LMaFit": raw | {"n_factors": K1, "reg": 0, "biases": False},
        "MCbyDMF": deep | {"code_reg": 0.5},
        "LMaFitDMF": batched
        | {"n_factors": K1, "width": K2, "factor_reg": 0, "skip": False},
    }[method]


def searched(method: str, dataset: str) -> list[Settings]:
    """Return the candidates of a random search around the defaults."""
    # Roughly the noise level that reg="auto" multiplies.
    level = {"sushi": 21, "ml-100k": 15, "jester-3": 70, "ml-1m": 24}[dataset]

    def penalty(low: float, high: float) -> Any:
        return loguniform(low * level, high * level)

    sizes = [16, 32, 64]
    sgd = {
        "n_factors": [32, 64, 128],
        "lr": loguniform(0.007, 0.04),
        "reg": loguniform(0.025, 0.1),
        "row_reg": loguniform(1, 10),
    }
    step = {"lr": loguniform(0.004, 0.02), "activation": ["relu", "tanh"]}
    dmf = step | {"width": [32, 64, 96], "reg": penalty(0.08, 0.6)}
    space = {
        **dict.fromkeys(("BiasSVD", "SVDpp"), sgd),
        **dict.fromkeys(("DMF1", "DMF2"), dmf),
        "MF": sgd | {"row_reg": loguniform(0.05, 2)},
        "PMF": {"n_factors": [4, 8, 16, 32], "reg": penalty(0.25, 1.2)},
        "LMaFit": {"n_factors": [4, 8, *sizes], "reg": penalty(0.3, 1.2)},
        "MCbyDMF": {"reg": penalty(1, 4), "code_reg": penalty(0.1, 0.8)},
        "AutoRec": step | {"hidden": [32, 64, 96], "reg": penalty(0.2, 1.5)},
        "LMaFitDMF": {
            "n_factors": [8, *sizes],
            "factor_reg": penalty(0.4, 1.2),
            "reg": penalty(0.3, 3),
        },
        "towers": {"lr": loguniform(0.001, 0.02), "reg": penalty(0.3, 3)},
        "Baseline": dict.fromkeys(("user_reg", "item_reg"), loguniform(1, 20)),
    }[method]
    draws = ParameterSampler(space, TRIALS - 1, random_state=0)
    return [{}] + [
        {
            name: float(f"{value:.2g}")
            if isinstance(value, np.floating | float)
            else value
            for name, value in draw.items()
        }
        for draw in draws
    ]


def _paper_job(
    study: str,
    dataset: str,
    method: str,
    variant: str,
    seed: int,
    **changes: Any,
) -> Job:
    settings = published(method, dataset) | changes
    job = Job(study, dataset, method, variant, seed, [settings])
    if method == "LMaFitDMF":
        rank = {"n_factors": settings["n_factors"]}
        job.stage_one = [published("LMaFit", dataset) | rank]
    return job


def comparison(dataset: str, seed: int) -> Iterator[Job]:
    for method in METHODS:
        trials = searched(method, dataset)
        yield Job("comparison", dataset, method, "tuned", seed, trials)
        spared = seed > 0 and (dataset, method) in ONE_SEED
        if method not in NOT_IN_THE_PAPER and not spared:
            yield _paper_job("comparison", dataset, method, "paper", seed)


def sweeps(dataset: str, seed: int) -> Iterator[Job]:
    """Vary one thing at a time, around the comparison's run of LMaFit+DMF."""
    centre = published("LMaFitDMF", dataset)
    changes: list[Settings] = []
    changes += [{"optimizer": o} for o in ("adadelta", "adagrad", "rmsprop")]
    changes += [{"activation": a} for a in ("sigmoid", "tanh", "softplus")]
    changes += [{"depth": depth} for depth in (2, 3, 4)]
    changes += [
        {"n_factors": K1, "width": K2}
        for K1, K2 in product(SIZES[dataset][2][::-1], (30, 50, 100))
        if (K1, K2) != (centre["n_factors"], centre["width"])
    ]
    for change in changes:
        name = " ".join(f"{k}={v}" for k, v in change.items())
        yield _paper_job("sweeps", dataset, "LMaFitDMF", name, seed, **change)


def guesses(dataset: str, seed: int) -> Iterator[Job]:
    """Read the other way what the paper's lost formulas leave open."""
    job = _paper_job("guesses", dataset, "LMaFitDMF", "unbalanced", seed)
    yield replace(job, balanced=False)
    for method in ("LMaFitDMF", "DMF1", "DMF2"):  # it falls on the rivals too
        job = _paper_job("guesses", dataset, method, "beside the mean", seed)
        yield replace(job, penalty_beside="mean")


def schemes(dataset: str, seed: int) -> Iterator[Job]:
    """Train the towers three ways, on a tuned and a published stage one."""
    for scheme in SCHEMES:
        trials = [t | {"scheme": scheme} for t in searched("towers", dataset)]
        yield Job(
            "schemes",
            dataset,
            "LMaFitDMF",
            f"tuned {scheme}",
            seed,
            trials,
            stage_one=searched("LMaFit", dataset),
        )
        # Two stages with the paper's settings are in the comparison.
        if dataset in SMALL and scheme != "two-stage":
            name = f"paper {scheme}"
            yield _paper_job(
                "schemes", dataset, "LMaFitDMF", name, seed, scheme=scheme
            )


def towers(dataset: str, seed: int) -> Iterator[Job]:
    """Put tuned towers on other tuned factorizations than LMaFit."""
    for method in ("BiasSVD", "SVDpp"):
        yield Job(
            "towers",
            dataset,
            "LMaFitDMF",
            f"on {method}",
            seed,
            searched("towers", dataset),
            stage_one=searched(method, dataset),
            stage_one_method=method,
        )


def leaks(dataset: str, seed: int) -> Iterator[Job]:
    """Run the paper's protocol with a stage one that has seen too much."""
    ranks = (10, 30, 50, SIZES[dataset][0])
    for K1, sees in product(ranks, ("training", "another split", "all")):
        name = f"n_factors={K1} sees={sees}"
        job = _paper_job(
            "leaks", dataset, "LMaFitDMF", name, seed, n_factors=K1
        )
        job.stage_one_sees = sees
        yield job


def jobs() -> list[Job]:
    """Return every job, the small data sets first."""
    parts = [
        *product([comparison, schemes, towers, guesses, sweeps], SMALL, SEEDS),
        *product([leaks], SMALL, [0]),
        *product([comparison], LARGE, SEEDS),
        *product([schemes, towers, guesses, sweeps], LARGE, [0]),
    ]
    return [
        job for part, dataset, seed in parts for job in part(dataset, seed)
    ]
