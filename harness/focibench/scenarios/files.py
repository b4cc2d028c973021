"""Real tables as scenarios. Each replicate sees the same rows, under another seed."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

from numpy.random import Generator

from focibench.errors import Refused, one_line
from focibench.scenarios.dataset import Dataset
from focibench.tables.prepare import Table, load_table
from focikit._checks import check_choice

RED_WINE_ON_OPENML = 40691


def table(
    rng: Generator, *, path: str, target: str, signals: Any = None, **options: Any
) -> Dataset:
    """A user's table. ``signals`` names the true drivers, if they are known."""
    check_choice("repeats", options.get("repeats", "auto"), ("auto", "keep"))
    check_choice("decimal", options.get("decimal"), (None, ".", ","))
    loaded = _load(path, Path(path).stat().st_mtime_ns, target, json.dumps(options))
    names = list(loaded.X.columns)
    for name in signals or ():
        check_choice("each of signals", name, names)
    positions = None if signals is None else [names.index(name) for name in signals]
    return Dataset(loaded.X, loaded.y, positions, given=loaded.given, extra={"notes": loaded.notes})


@lru_cache(maxsize=2)
def _load(path: str, modified: int, target: str, options: str) -> Table:
    return load_table(path, target, **json.loads(options))


def fetch_red_wine() -> str:
    """Return the path of the red Wine Quality file, fetched from OpenML on first use."""
    from sklearn.datasets import fetch_openml, get_data_home

    path = Path(get_data_home()) / "winequality-red.csv"
    if not path.exists():
        try:
            wine = fetch_openml(data_id=RED_WINE_ON_OPENML, as_frame=True, n_retries=0)
        except (OSError, ValueError) as error:
            raise Refused(
                f"cannot fetch the wine data from OpenML ({one_line(error)}). Download "
                "winequality-red.csv from https://archive.ics.uci.edu/dataset/186/wine+quality "
                "and pass data.path=winequality-red.csv"
            ) from None
        frame = wine.data.rename(columns=lambda name: name.replace("_", " "))
        draft = path.with_suffix(".part")
        frame.assign(quality=wine.target.astype(int)).to_csv(draft, index=False)
        draft.replace(path)
    return str(path)
