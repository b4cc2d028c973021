"""Stored rows as a DataFrame, for users' own analyses."""

import json
import warnings
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from focibench.results.record import find_sweeps
from focibench.results.store import Store


def load_replicates(*paths: str | PathLike[str]) -> pd.DataFrame:
    """Return one row per replicate of the sweeps in these sweep or output folders.

    The columns are the cell's settings under their override keys, then ``cell``, ``replicate``,
    ``replicate_seed``, ``error`` (missing for a success), ``seconds`` and the task's values.
    """
    rows: dict[tuple[str, int], dict[str, Any]] = {}
    for sweep in find_sweeps([Path(path) for path in paths or ["results"]]):
        members = {member.cell.key: (member, member.labels()) for member in sweep.members}
        for row in Store(sweep.folder.parent, warnings.warn).rows(members):
            member, labels = members[row.cell]
            earlier = rows.get((row.cell, row.replicate))
            if row.replicate < member.replicates and (earlier is None or earlier["error"]):
                rows[row.cell, row.replicate] = labels | {
                    "cell": row.cell,
                    "replicate": row.replicate,
                    "replicate_seed": row.seed,
                    "error": row.error,
                    "seconds": row.seconds,
                    **json.loads(row.values),
                }
    return pd.DataFrame([rows[key] for key in sorted(rows)])
