"""``focibench replay``."""

import argparse
import json
import pdb
import sys
import traceback
from pathlib import Path

from threadpoolctl import threadpool_limits

from focibench.cell import Cell
from focibench.errors import Refused
from focibench.execution.runner import encode
from focibench.results.record import Sweep, find_sweeps
from focibench.results.store import Store
from focibench.terminal import notify
from focibench.trial import Trial


def main(parser: argparse.ArgumentParser, arguments: list[str]) -> int:
    """Run one replicate with today's code, print its values, and store nothing."""
    parser.add_argument("folder", type=Path, help="a sweep's folder, or an output for its newest")
    parser.add_argument("--cell", help="a cell's key, or its start (default: the first failure's)")
    parser.add_argument("--replicate", type=int, help="default: the cell's first failure, or 0")
    parser.add_argument("--pdb", action="store_true", help="enter the debugger on an exception")
    options = parser.parse_args(arguments)
    sweep = find_sweeps([options.folder])[-1]
    cell, replicate = _choose(sweep, options.cell, options.replicate)
    sys.path += sweep.import_paths
    notify(f"Replaying replicate {replicate} of cell {cell.key}, seed {cell.data_seed(replicate)}")
    stored = (
        Store(sweep.folder.parent, notify).fit(cell.fit_key, replicate) if cell.fit_key else None
    )
    try:
        with threadpool_limits(1):
            text, failure = encode(Trial(cell, replicate, stored).run())
    except Exception:
        traceback.print_exc()
        if options.pdb:
            pdb.post_mortem()
        return 1
    print(json.dumps(json.loads(text) | ({"failure": failure} if failure else {})))
    return 1 if failure else 0


def _choose(sweep: Sweep, prefix: str | None, replicate: int | None) -> tuple[Cell, int]:
    tallies = sweep.tally(notify)
    cells = [member.cell for member in sweep.members]
    if prefix is None:
        cells = [cell for cell in cells if tallies[cell.key].failures][:1]
        if not cells:
            raise Refused("no replicate failed: name a cell from summary.csv with --cell")
    elif len(cells := [cell for cell in cells if cell.key.startswith(prefix)]) != 1:
        raise Refused(f"{len(cells)} cells of this sweep start with {prefix}")
    first = min(tallies[cells[0].key].failures, default=0)
    return cells[0], first if replicate is None else replicate
