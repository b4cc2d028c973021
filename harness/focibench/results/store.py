"""The record: immutable Parquet parts, written atomically. docs/store.md gives the format."""

import json
import time
import uuid
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from focibench.atomic import write_atomically
from focibench.errors import Refused
from focibench.estimate import Estimate

FORMAT = 1
ROWS = pa.schema(
    {
        "cell": pa.string(),
        "replicate": pa.int64(),
        "seed": pa.int64(),
        "error": pa.string(),
        "seconds": pa.float64(),
        "values": pa.string(),
        "settings": pa.string(),
    }
)


class Row(NamedTuple):
    """One replicate of one cell. ``values`` is JSON, and ``error`` is None for a success."""

    cell: str
    replicate: int
    seed: int
    error: str | None
    seconds: float
    values: str


class Store:
    """The rows and stored confounder fits under an output folder.

    Args:
        notify: Receives a message for each damaged file that is set aside.
    """

    def __init__(self, output: Path, notify: Callable[[str], None]) -> None:
        self.folder, self.notify = output / "store", notify

    def rows(self, keys: Collection[str]) -> Iterator[Row]:
        """Yield the rows of these cells, oldest part first. A replicate can come twice."""
        for path in sorted((self.folder / "rows").glob("*.parquet")):
            if (table := self._read(path, Row._fields)) is not None:
                rows = map(Row, *(column.to_pylist() for column in table.columns))
                yield from (row for row in rows if row.cell in keys)

    def add_rows(self, rows: list[Row], settings: dict[str, str], versions: dict[str, str]) -> None:
        """Write one part. ``settings`` holds each cell's as JSON, so a part describes itself."""
        columns = [*zip(*rows, strict=True), [settings[row.cell] for row in rows]]
        table = pa.table(
            [pa.array(c, f.type) for c, f in zip(columns, ROWS, strict=True)], ROWS.names
        )
        name = f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.parquet"
        self._write(self.folder / "rows" / name, table, {"versions": versions})

    def fit(self, key: str, replicate: int) -> Estimate | None:
        """Return a stored Ẑ, or None."""
        path = self._fit_path(key, replicate)
        if not path.exists() or (table := self._read(path)) is None:
            return None
        about = _about(table.schema)
        Z = table["z"].to_numpy().reshape(about["shape"]).copy()
        return Estimate(Z, about["diagnostics"], about["checksum"])

    def add_fit(self, key: str, replicate: int, estimate: Estimate) -> None:
        """Store a Ẑ."""
        about = {"diagnostics": estimate.diagnostics, "checksum": estimate.checksum}
        table = pa.table({"z": np.ravel(estimate.Z)})
        self._write(self._fit_path(key, replicate), table, about | {"shape": estimate.Z.shape})

    def _fit_path(self, key: str, replicate: int) -> Path:
        return self.folder / "fits" / key / f"{replicate}.parquet"

    def _read(self, path: Path, columns: Any = None) -> pa.Table | None:
        content = path.read_bytes()  # an error here is the disk's, and says nothing of the file
        try:
            file = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
            check_format(_about(file.schema_arrow), path)
            return file.read(columns and list(columns), use_threads=False)
        except (pa.ArrowException, OSError, ValueError, KeyError):
            path.replace(path.with_suffix(".damaged"))
            self.notify(
                f"{path} is damaged. It is set aside, and a run computes its results again."
            )
            return None

    def _write(self, path: Path, table: pa.Table, about: dict[str, Any]) -> None:
        metadata = {"focibench": json.dumps({"format": FORMAT} | about)}
        buffer = pa.BufferOutputStream()
        table = table.replace_schema_metadata(metadata)
        pq.write_table(table, buffer, compression="zstd", write_page_checksum=True)
        write_atomically(path, buffer.getvalue().to_pybytes())


def check_format(about: dict[str, Any], path: Path) -> None:
    """Refuse a file that a later release wrote."""
    if about["format"] > FORMAT:
        raise Refused(f"{path} has store format {about['format']}: upgrade focibench to read it")


def _about(schema: pa.Schema) -> dict[str, Any]:
    return json.loads((schema.metadata or {})[b"focibench"])
