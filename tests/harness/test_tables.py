import gzip

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from focibench.errors import Refused
from focibench.tables import files
from focibench.tables.prepare import load_table


@pytest.fixture
def clean():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "größe, cm": rng.normal(170, 9, 60).round(1),
            "income": rng.uniform(900, 9000, 60).round(2),
            "site": rng.choice(["None", "Zürich", "a;b"], 60),
            "Score": rng.normal(size=60).round(3),
        }
    )


def whole(table):
    return table.X.join(table.y).astype(dict.fromkeys(table.X.select_dtypes("category"), str))


def load(tmp_path, table, **options):
    table.to_csv(tmp_path / "table.csv", index=False)
    return load_table(tmp_path / "table.csv", "Score", **options)


def german(table):
    income = [f"{v:,.2f} €".translate(str.maketrans(",.", ".,")) for v in table.income]
    return table.assign(income=income).to_csv(index=False, sep=";", decimal=",")


SAVED = {
    "plain": lambda t: t.to_csv(index=False).encode(),
    "tabs": lambda t: t.to_csv(index=False, sep="\t").encode(),
    "bom": lambda t: t.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"),
    "old mac": lambda t: t.to_csv(index=False, lineterminator="\r").encode(),
    "windows": lambda t: t.to_csv(index=False, sep=";", decimal=",").encode("cp1252"),
    "utf-16": lambda t: t.to_csv(index=False, sep="\t").encode("utf-16"),
    "quoted commas": lambda t: t.to_csv(index=False, decimal=",").encode(),
    "thousands": lambda t: german(t).encode(),
    "title": lambda t: f"Score by site\nScore,,,\n\n{t.to_csv(index=False)}".encode(),
    "empty rows": lambda t: t.to_csv(index=False, lineterminator="\n,,,\n\n").encode(),
    "trailing": lambda t: t.to_csv(index=False, lineterminator=",\n").encode(),
    "row labels": lambda t: t.to_csv().encode(),
    "totals": lambda t: f"{t.to_csv(index=False)}Total,9,,3\nSource: us\n".encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_text_as_people_save_it_reads_like_the_clean_file(tmp_path, clean, form):
    (tmp_path / "t.csv").write_bytes(SAVED[form](clean))
    assert_frame_equal(whole(load_table(tmp_path / "t.csv", " SCORE")), clean)


def test_other_formats_read_like_the_clean_file(tmp_path, clean):
    clean.to_parquet(tmp_path / "t.parquet")
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(SAVED["plain"](clean)))
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"about": ["us"]}).to_excel(book, sheet_name="notes")
        clean.to_excel(book, sheet_name="data", startrow=3, startcol=1, index=False)
    for name in ("t.parquet", "t.csv.gz", "t.xlsx"):
        assert_frame_equal(whole(load_table(tmp_path / name, "score")), clean)


def test_useless_columns_are_left_out_and_reported(tmp_path, clean):
    days = pd.date_range("2024-01-01", periods=60)
    table = clean.assign(
        constant=1,
        counter=range(1, 61),
        patient_id=np.random.default_rng(0).permutation(900)[:60],
        name=[f"P{k}" for k in range(60)],
        iso=days,
        written=days.strftime("%d %b %Y"),
        dotted=days.strftime("%d.%m.%Y"),
        visit_date=45_000 + 7 * clean.index,
        sparse=clean.income.where(clean.index < 9),
    )
    loaded = load(tmp_path, table)
    assert_frame_equal(whole(loaded), clean)
    assert all(repr(name) in " ".join(loaded.notes) for name in table.columns[4:])
    kept = load(tmp_path, table, keep=["Counter"], given=["iso,site"], drop=["größe, cm"])
    assert list(kept.X) == ["income", "counter"]
    assert list(kept.given.iso) == list(range(60))
    with pytest.raises(Refused, match=r"'01.01.2024' in row 2.*YYYY-MM-DD"):
        load(tmp_path, table, given=["dotted"])


def test_spellings_of_a_category_are_one(tmp_path, clean):
    table = clean.assign(
        site=["Zürich", "ZU\u0308RICH ", "Bern", "bern."] * 15, ill=clean.Score > 0
    )
    loaded = load(tmp_path, table).X
    assert list(loaded.site) == ["Zürich", "Zürich", "Bern", "Bern"] * 15
    assert list(loaded.ill.cat.categories) == ["False", "True"]


def test_missing_values(tmp_path, clean):
    table = clean.astype(object)
    table.loc[0, "Score"], table.loc[1, "income"], table.loc[2, "site"] = "n.a.", "-", ""
    loaded = load(tmp_path, table)
    assert len(loaded.y) == 58 and loaded.X.site[0] == "(missing)" and len(loaded.notes) == 3
    many = load(tmp_path, clean.assign(income=clean.income.where(clean.index >= 20)))
    assert list(many.X.income[:20]) == [clean.income[20:].median()] * 20


def test_copies_are_collapsed_but_repeats_in_discrete_data_stay(tmp_path, clean):
    copied = pd.concat([clean, clean[:15]])
    assert_frame_equal(whole(load(tmp_path, copied)), clean)
    assert len(load(tmp_path, copied, repeats="keep").y) == 75
    rng = np.random.default_rng(0)
    binary = rng.integers(2, size=(500, 6))
    dependent = rng.integers(2, size=(500, 1)) ^ (rng.random((500, 25)) < 0.04)
    for values in (binary, dependent):
        assert len(load(tmp_path, pd.DataFrame(values).rename(columns={0: "Score"})).y) == 500


def test_the_red_wines_have_240_copies(public_data):
    assert len(load_table(public_data("wine/winequality-red.csv"), "quality").y) == 1599 - 240


BODY = "".join(f"{k * k},{k % 3}\n" for k in range(20))


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "found no header"),
        (BODY, "found no header"),
        ("x,scores\n" + BODY, "no column 'score'. Did you mean scores"),
        ("x,score\n", "0 rows are usable"),
        ("score,score\n" + BODY, "several columns are named"),
        ("Score,SCORE\n" + BODY, "match the letter case"),
        ("x,score\n" + BODY + "<0.1,2\n", "'x' has '<0.1' in row 22 among numbers"),
        ("x,score\n" + BODY + "1,5,2\n", "row 22 has more fields"),
        ("x,score\n" + BODY + "inf,2\n", "'x' is infinite in row 22"),
        ("x,score\n" + BODY + '"1,234",2\n', "'1,234' in row 22, whose decimal mark is unclear"),
        ("x,score\n" + "".join(f"{k * k},1\n" for k in range(20)), "'score' is constant"),
    ],
)
def test_bad_tables_are_named(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(Refused, match=message):
        load_table(tmp_path / "t.csv", "score")


def test_a_table_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(files.MAX_BYTES + 1)
    with pytest.raises(Refused, match="2,000,000,000 bytes"):
        load_table(tmp_path / "t.csv", "score")
