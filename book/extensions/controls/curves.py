"""The controls that choose among recorded learning curves."""

import json
from collections.abc import Sequence
from typing import Any

import altair as alt
import pandas as pd
import recsys_utils as ru

from .films import chapter_2_split
from .parts import (
    BLUE,
    FAINT,
    GREY,
    RED,
    Control,
    Menu,
    Slider,
    chart_control,
    rows_of,
    runs_of,
)

SOLID, DASHED, DOTTED = [1, 0], [7, 4], [2, 3]
DATA_SETS = {
    "ml-100k": "MovieLens 100K",
    "sushi": "Sushi",
    "jester-3": "Jester",
    "ml-1m": "MovieLens 1M",
}
MEASURES = {
    "train_rmse": "training RMSE",
    "valid_rmse": "validation RMSE",
    "loss": "loss",
}
SETTINGS = {
    "optimizer=adam": "optimiser: Adam",
    "optimizer=rmsprop": "optimiser: RMSProp",
    "optimizer=adagrad": "optimiser: Adagrad",
    "optimizer=adadelta": "optimiser: Adadelta",
    **{
        f"{K1} {K2}": f"sizes: {K1} K₁, K₂ = {K2}"
        for K1 in ("low", "middle", "high")
        for K2 in (30, 50, 100)
    },
    "activation=relu": "activation: ReLU",
    "activation=softplus": "activation: softplus",
    "activation=sigmoid": "activation: sigmoid",
    "activation=tanh": "activation: tanh",
    **{f"depth={depth}": f"depth: {depth}" for depth in (1, 2, 3, 4)},
}


def chosen(chart: alt.Chart, menus: Sequence[Menu]) -> alt.Chart:
    return chart.transform_filter(" && ".join(menu.test() for menu in menus))


def verdict(ends: pd.DataFrame, menus: Sequence[Menu]) -> alt.Chart:
    """Write the chosen run's `verdict` above the plot."""
    notes = rows_of(ends[[*(menu.name for menu in menus), "verdict"]])
    text = chosen(notes, menus).mark_text(align="left", x=-40, y=-16)
    return text.encode(text="verdict:N")


def legend(looks: dict[str, tuple[str, list[int]]]) -> list[Any]:
    """Give each `curve` a colour and a dash."""
    colours, dashes = zip(*looks.values(), strict=True)
    names = list(looks)
    return [
        alt.Color("curve:N").scale(domain=names, range=list(colours)),
        alt.StrokeDash("curve:N").scale(domain=names, range=list(dashes)),
    ]


def slider(table: pd.DataFrame, name: str, label: str, start: float) -> Slider:
    return Slider(name, label, table[name].unique().tolist(), start)


def sgd_verdict(end: pd.Series) -> str:
    if pd.isna(end["training"]):
        return f"Diverges in epoch {end['epoch']:.0f}"
    errors = end["training"], end["validation"]
    return "At the end: training {:.3f}, validation {:.3f}".format(*errors)


def sgd_control(table: pd.DataFrame, sliders: list[Slider]) -> Control:
    names = {"train_rmse": "training", "valid_rmse": "validation"}
    table, keys = table.rename(columns=names), [s.name for s in sliders]
    ends = table.drop_duplicates(keys, keep="last")
    ends = ends.assign(verdict=ends.apply(sgd_verdict, axis=1))
    train, valid, _ = chapter_2_split()
    level = ru.evaluate(ru.Baseline().fit(train), valid)["rmse"]

    encoding = [
        alt.X("epoch:Q").scale(domain=[0, 60]),
        alt.Y("RMSE:Q").scale(domain=[0.65, 1.2]),
        *legend(
            {
                "training": (BLUE, SOLID),
                "validation": (RED, DASHED),
                "baseline": (GREY, DOTTED),
            }
        ),
    ]
    run = chosen(runs_of(table.round(4), keys), sliders)
    run = run.transform_fold(list(names.values()), ["curve", "RMSE"])
    flat = pd.DataFrame({"epoch": [0, 60], "RMSE": level, "curve": "baseline"})
    # A run that diverges at once has too few points for a line.
    first = run.transform_filter("datum.epoch == 1").mark_circle(opacity=1)
    chart = alt.layer(
        rows_of(flat).mark_line(strokeWidth=1.2).encode(*encoding),
        run.mark_line(clip=True).encode(*encoding),
        first.encode(*encoding[:2], color=alt.value(GREY)),
        verdict(ends, sliders),
    )
    parameters = (each.parameter() for each in sliders)
    return chart_control(chart.add_params(*parameters), sliders)


def step_size() -> Control:
    table = ru.load_results("step_size_curves")
    return sgd_control(table, [slider(table, "lr", "Step size η", 0.01)])


def rank_and_penalty() -> Control:
    table = ru.load_results("rank_curves")
    rank = slider(table, "k", "Rank k", 20)
    return sgd_control(table, [rank, slider(table, "reg", "Penalty λ", 0.05)])


def lmafit_verdict(end: pd.Series) -> str:
    if pd.isna(end["error"]):
        return f"ω = {end['omega']:g} diverges"
    return f"ω = {end['omega']:g} needs {end['step']:.0f} steps"


def omega() -> Control:
    table = ru.load_results("omega_curves")
    adaptive = table.query("omega == 'adaptive'").assign(curve="adaptive ω")
    fixed = table.query("omega != 'adaptive'").astype({"omega": float})
    weight = slider(fixed, "omega", "Fixed weight ω", 2)
    ends = fixed.drop_duplicates("omega", keep="last")
    ends = ends.assign(verdict=ends.apply(lmafit_verdict, axis=1))
    ends["verdict"] += f"; adaptive needs {len(adaptive)}"

    y = alt.Y("error:Q", title="relative error, known entries")
    encoding = [
        alt.X("step:Q").scale(domain=[0, int(table["step"].max())]),
        y.scale(type="log", domain=[1e-4, 100]).axis(
            values=[1e-4, 1e-2, 1, 100], format="~g"
        ),
        *legend({"fixed ω": (BLUE, DASHED), "adaptive ω": (RED, SOLID)}),
    ]
    runs = runs_of(fixed.assign(curve="fixed ω"), ["omega", "curve"])
    chart = alt.layer(
        rows_of(adaptive).mark_line().encode(*encoding),
        chosen(runs, [weight]).mark_line().encode(*encoding),
        verdict(ends, [weight]),
    )
    return chart_control(chart.add_params(weight.parameter()), [weight])


def sweep_runs() -> pd.DataFrame:
    """Return the sweeps' curves, with the run that they share in each."""
    paper = "method == 'LMaFitDMF' and variant == 'paper' and seed == 0"
    shared = ru.load_results("comparison_curves").query(paper)
    used = ru.load_results("comparison").query(paper).set_index("dataset")
    sizes = used["settings"].map(json.loads)
    sizes = sizes.map("n_factors={0[n_factors]} width={0[width]}".format)
    variants: list[Any] = ["optimizer=adam", "activation=relu", "depth=1"]
    variants.append(shared["dataset"].map(sizes))
    others = ru.load_results("sweeps_curves").query("seed == 0")
    copies = (shared.assign(variant=variant) for variant in variants)
    return pd.concat([others, *copies], ignore_index=True)


def named(runs: pd.DataFrame) -> pd.DataFrame:
    """Add each run's `setting` on the menu, its `sweep`, and a `title`."""
    # Each data set has three values of K1 of its own.
    K = runs["variant"].str.extract(r"n_factors=(\d+) width=(\d+)")
    place = K[0].astype(float).groupby(runs["dataset"]).rank(method="dense")
    sizes = place.map({1: "low", 2: "middle", 3: "high"}) + " " + K[1]
    setting = sizes.fillna(runs["variant"]).map(SETTINGS)
    return runs.assign(
        dataset=runs["dataset"].map(DATA_SETS),
        setting=setting,
        sweep=setting.str.split(":").str[0],
        title=("K₁ = " + K[0] + ", K₂ = " + K[1]).fillna(setting),
    )


def sweeps() -> Control:
    menus = [
        Menu("dataset", "Data set", [*DATA_SETS.values()], "MovieLens 100K"),
        Menu("measure", "Measure", [*MEASURES.values()], "validation RMSE"),
        Menu("setting", "Setting", [*SETTINGS.values()], "optimiser: Adam"),
    ]
    span = Menu("span", "Epochs", ["all", "the last three quarters"], "all")
    keys = ["dataset", "setting", "sweep"]
    table = named(sweep_runs()).rename(columns=MEASURES)
    table = table.melt([*keys, "title", "epoch"], menus[1].values, "measure")
    keys.append("measure")
    ends = table.sort_values("epoch").drop_duplicates(keys, keep="last")
    last = ends["value"].map("; ends at {:.3f}".format)
    ends = ends.assign(verdict=ends["title"] + last)

    sweep = (
        chosen(runs_of(table.drop(columns="title").round(4), keys), menus[:2])
        .transform_filter("indexof(setting, datum.sweep) == 0")
        .transform_joinaggregate(last="max(epoch)")
        .transform_filter("span == 'all' || 4 * datum.epoch >= datum.last")
        .encode(
            alt.X("epoch:Q").scale(zero=False, nice=False),
            alt.Y("value:Q").scale(zero=False).title(None),
            detail="setting:N",
        )
    )
    # An axis title cannot follow a menu, but a text mark can.
    title = rows_of(ends[["epoch"]].head(1)).mark_text(
        text=alt.ExprRef("measure"), angle=270, x=-48, size=14
    )
    chart = alt.layer(
        title,
        sweep.mark_line(color=FAINT, strokeWidth=1),
        chosen(sweep, menus[2:]).mark_line(color=BLUE, strokeWidth=3),
        verdict(ends, menus),
    )
    menus.append(span)
    parameters = (menu.parameter() for menu in menus)
    return chart_control(chart.add_params(*parameters), menus, height=340)
