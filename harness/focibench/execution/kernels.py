"""Have one runner compile the neighbour search for all, in place of each for itself."""

import sys
from contextlib import suppress

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from focibench.cell import digest
from focibench.planning.fingerprint import Fingerprint, source_path

_PACKAGE = "focikit.neighbors"


def prepare_kernels(code: Fingerprint, load: bool) -> None:
    """Return once numba's cache holds the search, if ``code`` uses it.

    Args:
        load: Also load it into this process, so that no job's time includes that.
    """
    paths = [source_path(module) for module in code.sources if module.startswith(_PACKAGE)]
    if not paths:
        return
    # numba, too, ties its cache to each file's place and time.
    stamps = [(str(path), path.stat().st_mtime_ns) for path in paths if path]
    name = f"compiled-{digest(stamps, code.versions['numba'], sys.version)}"
    marker = user_cache_path("focibench") / name
    # Without a writable cache, or past the timeout (an OSError), each runner compiles as it goes.
    with suppress(OSError):
        if not marker.exists():
            with FileLock(marker.with_suffix(".lock"), timeout=120):
                if not marker.exists():
                    _run_every_search()
                    marker.touch()
    if load:
        _run_every_search()


def _run_every_search() -> None:
    from focikit.dependence.codec import codec

    X = np.random.default_rng(0).normal(size=(300, 4))
    for rows, columns in ((10, 1), (300, 1), (300, 2), (300, 3), (300, 4)):
        codec(X[:rows, 0], X[:rows, :columns])
