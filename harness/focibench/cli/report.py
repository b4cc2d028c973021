"""``focibench report``."""

import argparse
from pathlib import Path

from focibench.atomic import write_atomically
from focibench.results.record import find_sweeps, tabulate
from focibench.terminal import notify
from focibench_dashboards.page import to_files
from focibench_dashboards.report import render, sections


def main(parser: argparse.ArgumentParser, arguments: list[str]) -> None:
    """Write one report for the sweeps named."""
    parser.add_argument(
        "folders", nargs="*", type=Path, help="sweeps or outputs (default: results)"
    )
    parser.add_argument("-o", "--out", type=Path, help="default: report.html in the folder named")
    parser.add_argument(
        "--files", type=Path, metavar="FOLDER", help="also write tables and figures"
    )
    parser.add_argument("--format", choices=("pdf", "svg", "png"), default="pdf", help="of figures")
    options = parser.parse_args(arguments)
    folders = options.folders or [Path("results")]
    sweeps = find_sweeps(folders)
    cells = []
    for sweep in sweeps:
        tallies = sweep.tally(notify)
        cells += [(member, tallies[member.cell.key]) for member in sweep.members]
    results = tabulate(" + ".join(sweep.folder.name for sweep in sweeps), cells)
    home = folders[0] if len(folders) == 1 else sweeps[0].folder.parent
    path = options.out or home / "report.html"
    write_atomically(path, render(results).encode())
    print(f"Wrote {path}")
    if options.files:
        for name, content in to_files(sections(results, None), options.format):
            write_atomically(options.files / name, content)
        print(f"Wrote tables and figures to {options.files}")
