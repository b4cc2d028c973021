"""Vega-Lite specifications. Users' text enters them as data and titles, never as expressions."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

Spec = dict[str, Any]

#: Okabe and Ito's colours, which colour-blind readers can tell apart. Shapes repeat the message.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
CONFIG = {
    "font": "Helvetica, Arial, sans-serif",
    "range": {"category": COLOURS},
    "mark": {"color": COLOURS[0]},
    "view": {"stroke": None},
    "axis": {"gridColor": "#eee", "labelFontSize": 11, "titleFontSize": 12, "labelLimit": 320},
    "legend": {"title": None, "labelLimit": 400, "labelFontSize": 12, "symbolOpacity": 1},
    "header": {"title": None, "labelFontSize": 12, "labelLimit": 420},
    "title": {"anchor": "start", "fontSize": 14, "offset": 10, "limit": 1000},
}


@dataclass(frozen=True)
class Figure:
    """A titled specification."""

    title: str
    spec: Spec


def field(name: str, title: str | None = None, **more: Any) -> Spec:
    """Return a quantitative encoding."""
    return {"field": name, "type": "quantitative", "title": title or name, **more}


def label(name: str, **more: Any) -> Spec:
    """Return a nominal encoding that keeps the data's order."""
    return {"field": name, "type": "nominal", "sort": None, "title": None, **more}


def by_series(data: pd.DataFrame, shapes: bool = False) -> Spec:
    """Return the encodings that tell series apart, with a legend if there are several."""
    names = list(data["series"].unique())
    encoding = label(
        "series", scale={"domain": names}, **({} if len(names) > 1 else {"legend": None})
    )
    return {"color": encoding, **({"shape": encoding} if shapes else {})}


def layer(mark: str, encoding: Spec, only: str | None = None, **style: Any) -> Spec:
    """Return one layer, of the rows whose ``kind`` is ``only`` if that is given."""
    kept = {"transform": [{"filter": {"field": "kind", "equal": only}}]} if only else {}
    return {"mark": {"type": mark, **style}, "encoding": encoding, **kept}


def tooltip(data: pd.DataFrame) -> Spec:
    """Return the encoding that shows a row's ``note`` on hover."""
    return {"tooltip": {"field": "note"}} if "note" in data else {}


def figure(
    title: str, data: pd.DataFrame, layers: list[Spec], size: Any = (260, 190), free: str = ""
) -> Figure:
    """Return a figure with a panel per value of ``data.panel``. ``free`` axes differ by panel."""
    body: Spec = {"layer": layers, "width": size[0], "height": size[1]}
    if "panel" in data and data["panel"].any():
        panels = list(data["panel"].unique())
        columns = 2 if isinstance(size[1], dict) else 3
        # Sorting by a number keeps the panels' order without putting their names in an expression.
        data = data.assign(rank=data["panel"].map(panels.index))
        facet = label("panel", sort={"field": "rank", "op": "min"})
        body = {"facet": facet, "columns": min(columns, len(panels)), "spec": body}
        body["resolve"] = {
            "scale": dict.fromkeys(free, "independent"),
            "axis": {"x": "independent"},
        }
    values = json.loads(data.to_json(orient="records", double_precision=6))
    return Figure(title, {"title": title, "data": {"values": values}, "config": CONFIG, **body})


def bars(
    title: str, names: list[str], values: list[float], axis: str, cut: float | None = None
) -> Figure:
    """Return horizontal bars, with a dashed line at ``cut``."""
    data = pd.DataFrame({"name": names, "value": values, "cut": cut})
    layers = [layer("bar", {"y": label("name"), "x": field("value", axis)}, tooltip=True)]
    if cut is not None:
        layers.append(layer("rule", {"x": field("cut", axis)}, strokeDash=[4, 3], color=COLOURS[1]))
    return figure(title, data, layers, (420, {"step": 22}))
