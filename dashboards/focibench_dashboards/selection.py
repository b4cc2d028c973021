"""The result of ``focibench select``, in words and as a page."""

import math
from typing import Any

import pandas as pd

from focibench_dashboards.charts import bars
from focibench_dashboards.page import Section, to_html

Result = dict[str, Any]

SCORE_NAMES = {"adjusted_pvalue": "adjusted p-value", "frequency": "frequency", "codec": "CODEC"}
SHOWN = 30


def headline(result: Result) -> str:
    """Say what was selected, from what, and under which adjustment."""
    rule = {
        "calibrated": f"at a false discovery rate of {result['threshold']}",
        "stability": "by FOCI in more than half of the subsamples",
        "foci": "by FOCI",
    }[result["method"]]
    given = f", and given {', '.join(result['given'])}" if result["given"] else ""
    used = result["n_rows_used"]
    sample = f"A random {used:,} of " if used < result["n_rows"] else ""
    return (
        f"{len(result['selected'])} of {result['n_candidates']:,} columns selected for "
        f"{result['target']}, {rule}.\n"
        f"{sample}{result['n_rows']:,} rows; "
        f"hidden confounders used: {result['n_confounders']}{given}."
    )


def selected_table(result: Result) -> pd.DataFrame:
    """Return the selected columns with their scores."""
    names = result["selected"]
    scores = [f"{result['scores'][name]:.2g}" for name in names]
    table = pd.DataFrame({"column": names, SCORE_NAMES[result["score"]]: scores})
    if (folds := result["held_out"]["folds"]) > 1:
        shares = [result["fold_frequencies"].get(name, 0) for name in names]
        table[f"frequency in {folds} folds"] = [f"{share:.1f}" for share in shares]
    if proxies := result["possible_proxies"]:
        table["caution"] = ["may be only a proxy" * (name in proxies) for name in names]
    return table


def error_text(result: Result) -> str:
    """Compare the held-out errors."""
    errors = result["held_out"]
    return (
        f"Held-out {errors['metric']} of a random forest: {errors['selected']:.3g} with the "
        f"selected columns, {errors['all']:.3g} with all, {errors['none']:.3g} with none."
    )


def render(result: Result) -> str:
    """Return the result as one HTML page."""
    names, scores = (list(part)[:SHOWN] for part in (result["scores"], result["scores"].values()))
    axis, cut = SCORE_NAMES[result["score"]], result["threshold"]
    if result["score"] == "adjusted_pvalue":
        scores = [-math.log10(max(score, 1e-20)) for score in scores]
        axis, cut = f"−log10 {axis}, up to 20", -math.log10(cut)
    held_out = result["held_out"]
    errors = [held_out[key] for key in ("selected", "all", "none")]
    evidence = bars("Evidence for the strongest columns", names, scores, axis, cut)
    prediction = bars("Held-out error", ["selected", "all", "none"], errors, held_out["metric"])
    notes = "\n".join(result["notes"]) or "The table was used as it is."
    return to_html(
        f"What drives {result['target']}?",
        [
            Section("Selected columns", headline(result), selected_table(result), [evidence]),
            Section("Prediction", error_text(result), figures=[prediction]),
            Section("How the table was read", notes),
        ],
    )
