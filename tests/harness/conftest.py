import shutil
import sys

import pytest
from hydra import compose

from commands import LAB, TOY, Bench
from focibench.planning.options import hydra_loader
from focibench.planning.plan import make_plan
from focibench.planning.request import read_request

SLOW = (*TOY, "selector.seconds=0.05", "replicates=160")


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """A sweep that takes long enough to be disturbed, and its summary when it is not."""
    bench = Bench(tmp_path_factory.mktemp("undisturbed"))
    bench.run(*SLOW)
    return SLOW, bench.summary_text()


@pytest.fixture
def plan(monkeypatch):
    """Return a function that plans a command line in this process."""
    monkeypatch.setattr(sys, "path", [str(LAB), *sys.path])

    def make(line, gpu=None):
        with hydra_loader(LAB) as loader:
            config = compose("config", return_hydra_config=True)
            return make_plan(read_request(line.split(), config, loader).points, lambda: gpu)

    return make


@pytest.fixture
def page():
    """A page of headless Chromium. Any script error fails the test."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page, errors = browser.new_page(viewport={"width": 1400, "height": 1000}), []
        page.on("pageerror", lambda error: errors.append(error))
        page.set_default_timeout(90_000)
        yield page
        browser.close()
    assert errors == []
