import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from nightly import data, grouped, lab, rows, snapshot, words, write

import reportgen
from reportgen.analysis.key_figures import Entry, KeyFigure
from reportgen.running.history import History

VERSION_1 = Path(__file__).parent / "fixtures" / "history-v1.sqlite"  # three nights, with slopes near 2, 2.1 and 3


@pytest.fixture
def build(tmp_path, monkeypatch):
    def on(day, **options):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(1_767_225_600 + 86_400 * (day - 1)))  # in January 2026
        reportgen.run(tmp_path / "lab.yaml", formats="html", **options)
        return words(tmp_path / "output/lab.html")

    return on


def stored(folder, member=""):
    return History(folder / "output", "lab").past(member)


def test_the_report_says_what_changed(tmp_path, build):
    lab(tmp_path, "history: true\nlimits: [slope < 2.5]")
    assert "This is the first build" in build(1)
    assert "same as on 2026-01-01 00:00 UTC, so this build adds no point" in build(2, set={"title": "Renamed"})
    write(tmp_path / "d.csv", data(3))
    page = build(3)
    assert "2026-01-01 00:00 UTC, the data have changed, and the config has not. No limit failed in that" in page
    assert "slope 1.991 2.991 1.000" in page
    assert "the config has changed, and the data have not" in build(4, set={"confidence": 0.9})
    assert [entry.status for entry in stored(tmp_path)] == ["passed", "failed", "failed"]


def test_a_rebuild_at_a_fixed_time_gives_the_same_bytes(tmp_path, build):
    for day in (1, 2):
        lab(tmp_path, "history: true", data(day))
        build(day)
        before = snapshot(tmp_path)
        build(day)
        assert snapshot(tmp_path) == before


def test_a_member_gets_a_point_only_when_its_own_rows_change(tmp_path, build):
    lab(tmp_path, "history: true\nby: g", grouped("ab"))
    build(1)
    write(tmp_path / "d.csv", grouped("ab") + rows(2.1, "b,"))
    build(2)
    assert [len(stored(tmp_path, name)) for name in "ab"] == [1, 2]


def test_a_store_of_version_1_is_read_and_continued(tmp_path, build):
    lab(tmp_path, "history: true", data(4))
    (tmp_path / "output").mkdir()
    shutil.copy(VERSION_1, tmp_path / "output/lab.history.sqlite")
    page = build(9)
    assert "Since the build of 2026-01-03 00:00 UTC" in page
    assert "That build failed a limit. The history holds 4 builds." in page
    slopes = [entry.figures[0] for entry in stored(tmp_path)]
    assert [round(each.value, 1) for each in slopes] == [2, 2.1, 3, 4]
    assert slopes[0].bounds == [2.5]


@pytest.mark.parametrize("harm", ["text", "cut short", "PRAGMA user_version = 2", "DROP TABLE figures"])
def test_a_store_that_cannot_be_read_is_left_as_it_is(tmp_path, build, harm):
    lab(tmp_path, "history: true")
    build(1)
    store = tmp_path / "output/lab.history.sqlite"
    if harm in ("text", "cut short"):
        store.write_bytes(b"my notes\n" * 50 if harm == "text" else store.read_bytes()[:5000])
    else:
        with closing(sqlite3.connect(store, isolation_level=None)) as connection:
            connection.execute(harm)
    write(tmp_path / "d.csv", data(3))
    before = snapshot(tmp_path)
    with pytest.raises(reportgen.ReportError, match=r"lab\.history\.sqlite: .* move it away"):
        build(2)
    assert snapshot(tmp_path) == before


def test_writers_that_overlap_lose_no_entry(tmp_path):
    def record(number):
        History(tmp_path, "lab").record("", Entry(number, str(number), "", "passed", [KeyFigure("slope", number)]))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(record, range(12)))
    assert sorted(entry.figures[0].value for entry in History(tmp_path, "lab").past("")) == list(range(12))
