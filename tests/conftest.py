import os
from pathlib import Path

import pytest

# Tests run side by side, so each keeps to one thread.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.pop("MLFLOW_TRACKING_URI", None)


@pytest.fixture
def public_data():
    """Return a function that finds a public data file, or skips the test without it."""
    beside_checkout = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("FOCIBENCH_DATA", beside_checkout))

    def find(name):
        if not (folder / name).exists():
            pytest.skip(f"{name} is not under FOCIBENCH_DATA")
        return folder / name

    return find
