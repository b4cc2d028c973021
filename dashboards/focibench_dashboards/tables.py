"""Tables for people, and their text formats. In each format, users' text stays text."""

import re
from typing import Any

import pandas as pd

from focibench_dashboards.results import Results

_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "\n": " ",
    "\r": " ",
}


def with_error(value: float, error: float) -> str:
    """Return a mean with its standard error, where it has them."""
    if pd.isna(value):
        return ""
    return f"{value:.3f}" if pd.isna(error) else f"{value:.3f} ± {error:.3f}"


def metric_texts(results: Results, metric: str) -> pd.Series:
    """Return ``with_error`` for each cell."""
    values = results.metrics.reindex(columns=[metric, f"{metric}_se"])
    return pd.Series([with_error(*pair) for pair in values.to_numpy()], values.index, dtype=object)


def short_table(results: Results) -> pd.DataFrame:
    """Return the swept settings and main metrics of each cell, as text."""
    keys = results.problem_keys + results.method_keys or ["data"]
    table = results.settings[keys].map(lambda value: "" if pd.isna(value) else str(value))
    table["replicates"] = results.metrics["n_replicates"]
    if results.metrics["n_failed"].any():
        table["failed"] = results.metrics["n_failed"]
    for metric in results.main_metrics():
        table[metric] = metric_texts(results, metric)
    return table


def to_csv(table: pd.DataFrame) -> str:
    """Return CSV in which no text starts a spreadsheet formula."""
    safe = table.copy()
    for name in table.columns[[dtype.kind == "O" for dtype in table.dtypes]]:
        safe[name] = pd.Series([_defuse(value) for value in table[name]], table.index, dtype=object)
    return safe.rename(columns=_defuse).to_csv(index=False, lineterminator="\r\n")


def to_markdown(table: pd.DataFrame) -> str:
    """Return a pipe table."""
    header, *rows = (
        [re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(cell.split())) for cell in row]
        for row in _cells(table)
    )
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def to_latex(table: pd.DataFrame) -> str:
    """Return a tabular for the booktabs package."""
    escape = str.maketrans(_LATEX)
    header, *rows = (" & ".join(c.translate(escape) for c in row) + r" \\" for row in _cells(table))
    start = rf"\begin{{tabular}}{{{'l' * table.shape[1]}}}"
    lines = [start, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


FORMATS = {"csv": to_csv, "md": to_markdown, "tex": to_latex}


def _cells(table: pd.DataFrame) -> list[list[str]]:
    return [[str(cell) for cell in row] for row in [table.columns, *table.to_numpy(dtype=object)]]


def _defuse(value: Any) -> Any:
    return (
        f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value) else value
    )
