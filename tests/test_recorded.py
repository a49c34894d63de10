"""The code still gives the figures that the book prints from its records."""

from dataclasses import replace

import accuracy
import numpy as np
import pandas as pd
import pytest
import recsys_utils as ru
import study_plan
import study_runs
from recording import RESULTS

JOBS = {
    tuple(getattr(job, name) for name in study_runs.KEY): job
    for job in study_plan.jobs()
}
FIVE_FOLD_TARGETS = {
    "Baseline": 0.945, "MF": 0.925, "BiasSVD": 0.915, "PMF": 0.925,
    "SVDpp": 0.910, "LMaFit": 0.920, "LMaFitDMF": 0.915, "DMF1": 0.940,
    "DMF2": 0.925, "AutoRec": 0.915, "MCbyDMF": 0.935,
}  # fmt: skip
# Rounding differs between processors, and can move a network's stopping epoch.
TOLERANCE = 0.002


def records(name, key):
    return pd.read_csv(RESULTS / f"{name}.csv").set_index(key).sort_index()


@pytest.mark.parametrize(
    ("study", "method", "variant"),
    [
        ("comparison", "BiasSVD", "paper"),
        ("comparison", "Baseline", "tuned"),
        ("comparison", "SVDpp", "tuned"),
        ("comparison", "PMF", "tuned"),
        ("comparison", "LMaFit", "tuned"),
        ("comparison", "AutoRec", "tuned"),
        ("schemes", "LMaFitDMF", "tuned alternating"),
        ("towers", "LMaFitDMF", "on BiasSVD"),
    ],
)
def test_study_rows_can_be_recomputed(study, method, variant):
    key = study, "ml-100k", method, variant, 0
    (fresh,) = study_runs.run(JOBS[key])[study]
    row = records(study, study_runs.KEY).loc[key]
    for column in ("valid_rmse", "test_rmse", "test_mae"):
        assert fresh[column] == pytest.approx(row[column], abs=TOLERANCE)


def test_every_planned_run_is_recorded_and_timed():
    studies = {key[0] for key in JOBS}
    done = pd.concat(records(study, study_runs.KEY) for study in studies)
    assert sorted(done.index) == sorted(JOBS)
    assert (done[["epoch_seconds", "total_seconds"]] > 0).all(axis=None)


@pytest.mark.parametrize(("method", "target"), FIVE_FOLD_TARGETS.items())
def test_defaults_meet_their_five_fold_targets(method, target):
    key = "ml-100k", "random 5-fold"
    fresh = pd.Series(
        accuracy.measure(*key, k, method)["rmse"] for k in range(5)
    )
    recorded = records("accuracy", accuracy.KEY)["rmse"].loc[key][:, method]
    assert fresh.mean() <= target
    assert fresh.mean() == pytest.approx(recorded.mean(), abs=TOLERANCE)


def test_bayesian_mf_beats_the_published_u1_figure():
    key = "ml-100k", "u1-u5", 1, "BayesianMF"
    fresh, row = (
        accuracy.measure(*key),
        records("accuracy", accuracy.KEY).loc[key],
    )
    assert fresh["rmse"] <= 0.875
    assert fresh["rmse"] == pytest.approx(row["rmse"], abs=TOLERANCE)
    assert 0.88 <= fresh["coverage_90"] <= 0.92


@pytest.mark.parametrize("variant", ["unbalanced", "beside the mean"])
def test_a_guess_changes_the_run(variant):
    def briefly(job):
        short = replace(job, candidates=[job.candidates[0] | {"n_epochs": 2}])
        return study_runs.run(short)[job.study][0]

    guess = briefly(JOBS["guesses", "sushi", "LMaFitDMF", variant, 0])
    paper = briefly(JOBS["comparison", "sushi", "LMaFitDMF", "paper", 0])
    assert guess["stage_one_test_rmse"] == paper["stage_one_test_rmse"]
    assert guess["loss"] != pytest.approx(paper["loss"], rel=1e-4)


def test_unbalancing_keeps_the_predictions(train):
    first = ru.LMaFit(n_factors=3, reg=0).fit(train)
    moved = study_runs.unbalanced(first)
    P = moved.user_factors_
    assert P.T @ P == pytest.approx(np.eye(3), abs=1e-5)
    assert moved.predict(train) == pytest.approx(
        first.predict(train), abs=1e-4
    )
