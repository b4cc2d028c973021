import csv
import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, ttest_rel

from commands import TOY, finish, kill_tree
from focibench.cell import Cell
from focibench.results.record import Member, tabulate
from focibench.results.store import Row
from focibench.results.tally import Tally
from focibench_dashboards import tables
from focibench_dashboards.report import render
from focibench_dashboards.verdict import verdicts


def results_for(fdps):
    """Return results from FDPs by (n, confounder, dimension). ``half`` is a ratio of sums."""
    cells = []
    for (n, confounder, dim), values in fdps.items():
        names = {"task": "selection", "data": "d", "confounder": confounder}
        settings = {"task": {}, "data": {"n": n}, "confounder": {"dim": dim}}
        cell, tally = Cell(names, settings, 0, key=f"{n}{confounder}{dim}"), Tally(len(values))
        for k, value in enumerate(values):
            tally.add(Row(cell.key, k, 0, None, 1, json.dumps({"fdp": value, "two": 2})))
        cells.append(
            (
                Member(
                    cell, len(values), None, {"fdp": "min", "half": "min"}, {"half": ["fdp", "two"]}
                ),
                tally,
            )
        )
    return tabulate("test", cells)


def test_the_verdict_is_a_paired_test_with_level_and_power():
    rng, fdps = np.random.default_rng(0), {}
    for problem in range(400):
        shared = rng.normal(size=20)  # hides the lead from any unpaired comparison
        fdps[problem, "a", 1] = shared + 0.1 * rng.normal(size=20)
        fdps[problem, "b", 1] = shared + 0.1 * rng.normal(size=20) + 0.2 * (problem >= 300)
        fdps[problem, "oracle", 1] = shared - 9
    results = results_for(fdps)
    table = verdicts(results, "fdp")
    assert list(verdicts(results, "half").verdict) == list(table.verdict)
    clear = table.verdict.str.startswith("ahead").to_numpy()
    expected = [ttest_rel(fdps[k, "a", 1], fdps[k, "b", 1]).pvalue < 0.05 for k in range(400)]
    assert list(clear) == expected
    assert clear[:300].sum() <= binom.ppf(0.999, 300, 0.05) and clear[300:].mean() > 0.95
    assert set(table.best[300:]) == {"a"}


def test_text_stays_text_in_every_format():
    table = pd.DataFrame({"=name": ["=1+1", "a|b_c", r"\input{x} 5%", "<b>"], "value": -1.5})
    rows = list(csv.reader(io.StringIO(tables.to_csv(table))))
    assert rows[:2] == [["'=name", "value"], ["'=1+1", "-1.5"]]
    assert all(text in tables.to_markdown(table) for text in (r"a\|b\_c", r"\<b\>"))
    assert r"\textbackslash{}input\{x\} 5\%" in tables.to_latex(table)


def draw_all(page):
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    for figure in page.locator("figure").all():
        figure.scroll_into_view_if_needed()
        figure.locator("svg.marks").wait_for()
    return [figure.get_attribute("aria-label") for figure in page.locator("figure").all()]


def test_the_report_opens_on_the_answer_and_draws_offline(bench, page):
    data = ("data.p=12", "data.signals=[3,10]", "replicates=3")
    bench.run(*data, "data.n=100,200", "confounder=pca,oracle", "confounder.dim=0,1,3")
    bench.run(
        *TOY,
        *data,
        "data=dense_linear",
        "data.n=100",
        "selector.fault=raise",
        "replicates=12",
        status=1,
    )
    bench.run(*data, "task=recovery,magnitudes")
    bench.call("report", "--files", "paper", "--format", "pdf")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((bench.folder / "results/report.html").as_uri())
    assert "Which method is best" in page.inner_text("summary")
    assert "ZeroDivisionError: a bad seed" in page.inner_text("body")
    titles = draw_all(page)
    expected = [f"{metric} against latent dimension" for metric in ("precision", "FDP", "recall")]
    expected += [
        "FDP against recall",
        "seconds per replicate against n",
        "Selection frequency: n=100",
    ]
    assert {*expected, "Density of the terms of y"} <= set(titles)
    assert "★ X3" in page.inner_text("body") and len(requests) == 1
    with page.expect_download() as download:
        page.click("button[data-name$='.tex']")
    assert download.value.path().read_text().startswith(r"\begin{tabular}")
    figures = list(bench.folder.glob("paper/*.pdf"))
    assert len(figures) == len(titles) and figures[0].read_bytes().startswith(b"%PDF")


def test_two_thousand_cells_draw_only_what_is_in_view(page, tmp_path):
    rng = np.random.default_rng(0)
    keys = [(n, c, dim) for n in range(100, 5100, 100) for c in "ab" for dim in range(1, 21)]
    (tmp_path / "r.html").write_text(render(results_for({key: rng.random(3) for key in keys})))
    page.goto((tmp_path / "r.html").as_uri())
    page.wait_for_selector("figure.drawn")
    assert page.locator("figure.drawn").count() <= 4 < page.locator("figure").count()
    assert page.locator("table").first.locator("tbody tr").count() == 50


@pytest.fixture
def ui(bench):
    bench.run(*TOY, "data.n=20,40,80", "replicates=3", "tracking=true")
    server = bench.start("ui")
    yield re.search(r"http://127\.0\.0\.1:\S+", server.stdout.readline())[0]
    server.terminate()
    try:
        finish(server)
    finally:
        kill_tree(server)


def test_the_link_opens_on_runs_that_can_be_compared(ui, page):
    page.goto(ui)
    page.get_by_role("link", name="n=80").wait_for()
    page.locator(".ag-header-select-all input:visible").first.click()
    page.get_by_role("button", name="Compare").click()
    page.get_by_text("Comparing 3 Runs").wait_for()
    assert page.get_by_role("tab", name="Parallel Coordinates Plot").is_visible()
    page.locator(".parcoords .axis-title", has_text="data.n").first.wait_for(state="attached")
    assert page.locator(".parcoords .axis-title", has_text="f1").count() == 1
    page.get_by_role("tab", name="Scatter Plot").click()
    page.locator(".ytitle", has_text="f1").wait_for()
    plot = page.locator(".js-plotly-plot:visible")
    assert plot.evaluate("plot => plot.data.flatMap(trace => trace.y).length") == 3
