"""Figures of what lies behind the metrics: selection frequencies, and the tasks' own curves."""

from collections.abc import Iterator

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
from focibench_dashboards.metric_figures import DIMENSION, MAX_METHODS, MAX_PANELS
from focibench_dashboards.results import Results

MAX_VARIABLES = 30


def heat_maps(results: Results) -> Iterator[Figure]:
    """Draw each method's selection frequencies, with the true signals and the threshold marked."""
    if results.variables.empty:
        return
    methods = results.describe(results.method_keys)
    groups = results.describe(results.problem_keys)
    if methods.nunique() > MAX_METHODS and DIMENSION in results.method_keys:
        rest = [key for key in results.method_keys if key != DIMENSION]
        groups = results.describe(results.problem_keys + rest)
    for name, cells in groups.groupby(groups, sort=False):
        for start in range(0, len(cells), MAX_METHODS):
            shown = methods[cells.index[start : start + MAX_METHODS]]
            if not (data := _frequencies(results, shown)).empty:
                yield _heat_map(f"Selection frequency{f': {name}' if name else ''}", data)


def curves(results: Results) -> Iterator[Figure]:
    """Draw the curves of each cell's first replicate."""
    lines = [
        line | {"panel": name}
        for cell, name in results.describe(results.swept).items()
        for line in results.examples[str(cell)].get("curves", [])
    ]
    if not lines:
        return
    for (title, axis), data in pd.DataFrame(lines).groupby(["figure", "axis"], sort=False):
        for _, page in data.groupby(pd.factorize(data["panel"])[0] // MAX_PANELS):
            points = page[["panel", "series", "x", "y"]].explode(["x", "y"])
            encoding = {"x": field("x", "value"), "y": field("y", str(axis))} | by_series(points)
            encoding["strokeDash"] = encoding["color"]
            yield figure(str(title), points, [layer("line", encoding)], free="x")


def _frequencies(results: Results, methods: pd.Series) -> pd.DataFrame:
    """Return every (cell, variable) pair, for the signals and the variables picked most."""
    table = results.variables[results.variables["cell"].isin(methods.index)]
    peaks = table.groupby("variable")[["signal", "frequency"]].max()
    peaks["signal"] = peaks["signal"] > 0.5
    peaks = peaks.sort_values(["signal", "frequency"], ascending=False).head(MAX_VARIABLES)
    variables = sorted(peaks.index, key=lambda name: (len(name), name))
    pairs = pd.MultiIndex.from_product([methods.index, variables], names=["cell", "variable"])
    values = table.set_index(["cell", "variable"]).drop(columns="signal").reindex(pairs)
    values["frequency"] = values["frequency"].fillna(0)
    notes = [
        ", ".join(f"{k} {v:.2f}" for k, v in row.items() if v == v)
        for row in values.to_dict("records")
    ]
    data = values[["frequency"]].assign(note=notes).reset_index()
    thresholds = results.settings.reindex(columns=["selector.threshold"]).iloc[:, 0]
    above = data["frequency"] > data["cell"].map(thresholds).astype(float).fillna(0.5)
    return data.assign(
        method=data["cell"].map(methods),
        variable=[f"★ {name}" if peaks["signal"][name] else name for name in data["variable"]],
        kind=above.map({True: "above", False: "below"}),
    ).drop(columns="cell")


def _heat_map(title: str, data: pd.DataFrame) -> Figure:
    axis = {"orient": "top", "labelAngle": -45}
    position = {"x": label("variable", axis=axis), "y": label("method")}
    colour = field("frequency", scale={"range": ["#f7f9fb", "#08519c"], "domain": [0, 1]})
    ink = {"condition": {"test": "datum.frequency > 0.6", "value": "white"}, "value": "#222"}
    layers = [
        layer("rect", position | {"color": colour} | tooltip(data)),
        layer(
            "rect",
            position | tooltip(data),
            "above",
            fillOpacity=0,
            stroke=COLOURS[1],
            strokeWidth=2,
        ),
        layer(
            "text",
            position | {"text": field("frequency", format=".2~f"), "color": ink} | tooltip(data),
            fontSize=9,
        ),
    ]
    result = figure(title, data, layers, ({"step": 27}, {"step": 19}))
    subtitle = (
        "★ true signal. Outlined: above the threshold (one half, unless the selector sets it)."
    )
    result.spec["title"] = {"text": title, "subtitle": subtitle}
    return result
