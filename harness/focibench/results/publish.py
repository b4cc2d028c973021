"""A sweep's tables, as files and in the terminal."""

from pathlib import Path

from focibench.atomic import write_atomically
from focibench.terminal import show_table
from focibench_dashboards.report import render
from focibench_dashboards.results import Results
from focibench_dashboards.tables import short_table, to_csv

SHOWN_ROWS = 40


def write_tables(results: Results, folder: Path) -> None:
    """Write the CSV files and the report."""
    # Times differ from run to run. With them apart, equal seeds give equal summaries to the byte.
    summary = results.summary()
    times = summary.filter(["seconds", "seconds_se"])
    write_atomically(folder / "summary.csv", to_csv(summary.drop(columns=times.columns)).encode())
    timing = results.labelled(times.assign(cell=summary["cell"]))
    write_atomically(folder / "timing.csv", to_csv(timing).encode())
    for name, table in (("variables", results.variables), ("failures", results.failures)):
        if table.empty:
            (folder / f"{name}.csv").unlink(missing_ok=True)
        else:
            write_atomically(folder / f"{name}.csv", to_csv(results.labelled(table)).encode())
    write_atomically(folder / "report.html", render(results).encode())


def show_summary(results: Results) -> None:
    """Print each task's main metrics beside the settings that differ between its cells."""
    for part in results.by_task().values():
        table = short_table(part)
        print()
        show_table(list(table.columns), table.head(SHOWN_ROWS).to_numpy().tolist())
        if len(table) > SHOWN_ROWS:
            print(f"... and {len(table) - SHOWN_ROWS:,} more cells")
