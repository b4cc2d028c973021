"""What a sweep needs on each worker: the same product, the user's modules, and data files."""

import shutil
import sys
import tempfile
import threading
import uuid
from pathlib import Path
from typing import Any

from distributed import WorkerPlugin, get_worker

from focibench.execution.jobs import Job, Outcome, Stack
from focibench.execution.sandbox import Sandbox
from focibench.planning.fingerprint import (
    PRODUCT,
    Fingerprint,
    source_path,
)


class Workspace(WorkerPlugin):
    """Dask sends this to every worker, those that join later included.

    Args:
        paths: The data files and folders of the sweep.
        ship: Send files along. False if the workers run inside the driver.
        devices: For such workers, the CUDA device of each, by its number.
    """

    def __init__(
        self,
        code: Fingerprint,
        targets: list[str],
        paths: list[str],
        time_limit: float | None,
        ship: bool,
        devices: list[str],
    ) -> None:
        self.name = f"focibench-{uuid.uuid4().hex}"
        self.code, self.targets, self.time_limit, self.devices = code, targets, time_limit, devices
        self.import_paths = [] if ship else [str(Path(path).absolute()) for path in sys.path]
        self.files = {path: f"{k}/{Path(path).name}" for k, path in enumerate(paths) if ship}
        self.contents = _collect(code, self.files) if ship else {}

    def setup(self, worker: Any) -> None:
        """Unpack the files."""
        self._folder = Path(tempfile.mkdtemp(dir=worker.local_directory))
        self._sandboxes: dict[int, Sandbox] = {}
        self._environment = (
            {"CUDA_VISIBLE_DEVICES": self.devices[worker.name]} if self.devices else {}
        )
        for name, content in self.contents.items():
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / name).write_bytes(content)
        self.contents = {}

    def teardown(self, worker: Any) -> None:
        """End the runners, and delete the files."""
        for sandbox in self._sandboxes.values():
            sandbox.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def sandbox(self) -> Sandbox:
        """Return the calling thread's sandbox."""
        thread = threading.get_ident()
        if thread not in self._sandboxes:
            files = {path: str(self._folder / name) for path, name in self.files.items()}
            paths = self.import_paths or [str(self._folder / "modules")]
            greeting = paths, files, self.code, self.targets, self.time_limit is not None
            self._sandboxes[thread] = Sandbox(greeting, self._environment, self.time_limit)
        return self._sandboxes[thread]


def run_unit(workspace: str, unit: "Unit") -> list[Outcome]:
    """The one Dask task of a sweep."""
    plugin: Any = get_worker().plugins[workspace]
    return plugin.sandbox().run(unit.items)


class Unit:
    """The items of one Dask task, wrapped so that Dask does not search them for futures."""

    def __init__(self, items: list[Job | Stack]) -> None:
        self.items = items


def _collect(code: Fingerprint, files: dict[str, str]) -> dict[str, bytes]:
    contents = {}
    for module in code.sources:
        if module.partition(".")[0] not in PRODUCT and (path := source_path(module)):
            depth = module.count(".") + 1 + (path.name == "__init__.py")
            contents["/".join(["modules", *path.parts[-depth:]])] = path.read_bytes()
    for original, name in files.items():
        path = Path(original)
        for file in filter(Path.is_file, [path, *path.rglob("*")]):
            contents[(name / file.relative_to(path)).as_posix()] = file.read_bytes()
    return contents
