"""``focibench export``."""

import argparse
from pathlib import Path

from focibench.results.publish import write_tables
from focibench.results.record import find_sweeps, results_of
from focibench.results.tracking import export
from focibench.terminal import notify


def main(parser: argparse.ArgumentParser, arguments: list[str]) -> None:
    """Bring MLflow up to date with stored sweeps."""
    parser.add_argument(
        "folders", nargs="*", type=Path, help="sweeps or outputs (default: results)"
    )
    parser.add_argument("--tracking-uri", help="default: MLFLOW_TRACKING_URI, or else mlflow.db")
    parser.add_argument("--experiment", help="default: the one that the sweep named")
    options = parser.parse_args(arguments)
    for sweep in find_sweeps(options.folders or [Path("results")]):
        results = results_of(sweep, sweep.tally(notify))
        write_tables(results, sweep.folder)
        count = export(sweep, results, options.tracking_uri, options.experiment or sweep.experiment)
        print(f"{sweep.folder.name}: wrote {count:,} of {len(sweep.members):,} runs")
