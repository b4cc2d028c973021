"""Figures of the cells' metrics, laid out by whatever was swept."""

from collections.abc import Iterator
from itertools import compress
from numbers import Real

import pandas as pd

from focibench_dashboards.charts import (
    COLOURS,
    Figure,
    by_series,
    field,
    figure,
    label,
    layer,
    tooltip,
)
from focibench_dashboards.results import Results
from focibench_dashboards.tables import metric_texts

DIMENSION = "confounder.dim"
MAX_PANELS = 12
MAX_METHODS = 30
#: Drawn against a swept number besides the task's main metrics, where the task has them.
ALSO = ("subsample_fp", "active_units", "recovery", "seconds")
TRADE_OFFS = (("recall", "fdp"), ("n_selected", "test_mspe"))
TITLES = {
    "fdp": "FDP",
    "f1": "F1",
    "test_mspe": "test MSPE",
    "train_mspe": "training MSPE",
    "n_selected": "set size",
    "subsample_fp": "false positives per subsample",
    "seconds": "seconds per replicate",
    DIMENSION: "latent dimension",
}


def trends(results: Results) -> Iterator[Figure]:
    """Draw metrics against the swept numbers, with bands of two standard errors."""
    metrics = [m for m in dict.fromkeys([*results.main_metrics(), *ALSO]) if m in results.metrics]
    for key in numeric_keys(results):
        for metric in metrics:
            if metric in results.main_metrics() or (metric == "seconds") == (key != DIMENSION):
                for page, data in _pages(_against(results, key, metric)):
                    yield _trend(f"{_title(metric)} against {_title(key)}{page}", data, key, metric)


def comparisons(results: Results) -> Iterator[Figure]:
    """Draw each method's metric with two standard errors, if the methods are few enough to list."""
    methods = results.describe(results.method_keys)
    most = methods.groupby(results.describe(results.problem_keys)).nunique().max()
    if most > MAX_METHODS or (numeric_keys(results) and most < 2):
        return
    for metric in results.main_metrics():
        data = _points(results, metric, results.problem_keys).assign(series="", method=methods)
        for page, part in _pages(data.dropna(subset="y")):
            position = {"y": label("method")}
            value = field("y", _title(metric), scale={"zero": False})
            layers = [
                layer("rule", position | {"x": value | {"field": "low"}, "x2": {"field": "high"}}),
                layer("circle", position | {"x": value} | tooltip(part), size=60, opacity=1),
            ]
            yield figure(
                f"{_title(metric)} by method{page}", part, layers, (280, {"step": 18}), "xy"
            )


def trade_offs(results: Results) -> Iterator[Figure]:
    """Draw FDP against recall, and MSPE against set size."""
    for x, y in TRADE_OFFS:
        if x not in results.metrics or y not in results.metrics:
            continue
        series = results.describe([key for key in results.method_keys if key != DIMENSION])
        data = _points(results, y, results.problem_keys).assign(x=results.metrics[x], series=series)
        for page, part in _pages(data.dropna(subset=["x", "y"])):
            free = {"scale": {"zero": False, "padding": 10}}
            position = {"x": field("x", _title(x), **free), "y": field("y", _title(y), **free)}
            interval = position | {"y": position["y"] | {"field": "low"}, "y2": {"field": "high"}}
            marks = position | by_series(part, shapes=True) | tooltip(part)
            layers = [
                layer("rule", interval | by_series(part), opacity=0.35),
                layer("point", marks, filled=True, size=70, opacity=0.9),
            ]
            yield figure(f"{_title(y)} against {_title(x)}{page}", part, layers)


def numeric_keys(results: Results) -> list[str]:
    """Return the swept keys that make a horizontal axis, the latent dimension first."""
    counts = {key: results.settings[key].map(_as_number).nunique() for key in results.swept}
    keys = [
        k
        for k, n in counts.items()
        if k != "seed" and n >= (2 if k in (DIMENSION, "data.n") else 3)
    ]
    return sorted(keys, key=lambda k: (k != DIMENSION, k not in results.problem_keys, -counts[k]))


def _points(results: Results, metric: str, panel_keys: list[str]) -> pd.DataFrame:
    y, error = results.metrics.reindex(columns=[metric, f"{metric}_se"]).to_numpy().T
    note = results.names() + f": {_title(metric)} " + metric_texts(results, metric)
    panel = results.describe(panel_keys)
    return pd.DataFrame(
        {"y": y, "low": y - 2 * error, "high": y + 2 * error, "note": note, "panel": panel}
    )


def _against(results: Results, key: str, metric: str) -> pd.DataFrame:
    """Cells without a latent dimension, such as the oracle, become horizontal lines."""
    method_keys = [k for k in results.method_keys if k != key]
    data = _points(results, metric, [k for k in results.problem_keys if k != key])
    data["x"] = results.settings[key].map(_as_number).astype(float)
    is_level = data["x"].isna()
    data["series"] = results.describe(method_keys).mask(
        is_level, results.describe(results.method_keys)
    )
    data["kind"] = is_level.map({True: "level", False: "line"})
    if key == DIMENSION:
        data = _start_from_unadjusted(results, data, method_keys)
    data = data.dropna(subset="y")
    along = ["panel"] if key == DIMENSION else ["panel", "series"]
    return data[data.groupby(along)["x"].transform("nunique") > 1]


def _start_from_unadjusted(results: Results, data: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Dimension 0 is one cell, which every estimator's line starts from."""
    data["rest"] = results.describe([key for key in keys if not key.startswith("confounder")])
    zero, lines = data[data["x"] == 0], data[data["x"] > 0]
    names = lines[["panel", "rest", "series"]].drop_duplicates()
    starts = zero.drop(columns="series").merge(names, on=["panel", "rest"])
    return pd.concat([data[data["x"] != 0], starts], ignore_index=True).drop(columns="rest")


def _trend(title: str, data: pd.DataFrame, key: str, metric: str) -> Figure:
    low, high, count = data["x"].min(), data["x"].max(), data["x"].nunique()
    is_wide = (
        key != DIMENSION and low > 0 and high / low >= 20 and (count < 30 or metric == "seconds")
    )
    scale = {"nice": False} | ({"type": "log"} if is_wide else {"zero": False})
    whole = {"axis": {"tickMinStep": 1, "format": "d"}} if key == DIMENSION else {}
    x = {"x": field("x", _title(key), scale=scale | {"padding": 8}, **whole)}
    y = field("y", _title(metric), scale={"zero": False})
    band = {"y": y | {"field": "low"}, "y2": {"field": "high"}}
    if metric == "seconds":
        y["scale"] = {"type": "log"}
    colour, marks = by_series(data), by_series(data, shapes=True) | tooltip(data)
    layers = [
        layer("area", x | band | colour, "line", opacity=0.15),
        layer("line", x | {"y": y} | colour, "line"),
        layer(
            "point",
            x | {"y": y} | marks,
            "line",
            filled=True,
            size=45 if count < 30 else 8,
            opacity=1,
        ),
        layer("rule", {"y": y} | colour | tooltip(data), "level", strokeDash=[5, 3], size=1.5),
    ]
    wanted = [data["low"].notna().any() and metric != "seconds", True, True, data["x"].isna().any()]
    return figure(title, data, list(compress(layers, wanted)), free="x")


def _pages(data: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Split a figure that has more panels, or more series, than a reader can take in."""
    panel, series = (pd.factorize(data[name])[0] for name in ("panel", "series"))
    pages = data.groupby([panel // MAX_PANELS, series // len(COLOURS)])
    for number, (_, page) in enumerate(pages, start=1):
        yield f" ({number} of {len(pages)})" if len(pages) > 1 else "", page


def _as_number(value: object) -> object:
    return value if isinstance(value, Real) and not isinstance(value, bool) else None


def _title(name: str) -> str:
    return TITLES.get(name, name.removeprefix("data.").replace("_", " "))
