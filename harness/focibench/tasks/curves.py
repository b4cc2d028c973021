"""Curves that a task hands to the report, in its row's ``curves``."""

from typing import Any

import numpy as np


def curve(figure: str, axis: str, series: str, x: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """Return one line of a figure. ``axis`` names the vertical axis."""
    x, y = (np.array([float(f"{v:.4g}") for v in values]) for values in (x, y))
    return {"figure": figure, "axis": axis, "series": series, "x": x, "y": y}


def density(values: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Return a Gaussian kernel density estimate on a grid, with R's bandwidth ``bw.nrd0``."""
    deviation, (low, high) = values.std(ddof=1), np.quantile(values, [0.25, 0.75])
    width = 0.9 * (min(deviation, (high - low) / 1.34) or deviation or 1) * len(values) ** -0.2
    ordered = np.sort(values)
    # The kernel is below 1e-13 of its peak past eight widths.
    spans = zip(*np.searchsorted(ordered, [grid - 8 * width, grid + 8 * width]), grid, strict=True)
    sums = [np.exp(-0.5 * ((ordered[a:b] - x) / width) ** 2).sum() for a, b, x in spans]
    return np.array(sums) / (len(values) * width * np.sqrt(2 * np.pi))
