import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from nightly import data, grouped, lab, rows, snapshot, words, write

import reportgen
from reportgen.analysis.key_figures import HistoryEntry, KeyFigure
from reportgen.running.publishing import history
from reportgen.running.publishing.history import History

VERSION_1 = Path(__file__).parent / "fixtures" / "history-v1.sqlite"  # three nights, with slopes near 2, 2.1 and 3
# Two nights with slopes near 2 and 4, from version 0.2.0, which stored the statistics as these values.
CLASHING = VERSION_1.with_name("history-v1-clashing.sqlite")
DERIVED = "history: true\nderived: {f: 1/slope, s: 2*slope, lod: 3*slope}"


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
    assert "This is the first report" in build(1)
    assert "same as on 2026-01-01 00:00 UTC, so this report adds no point" in build(2, set={"title": "Renamed"})
    write(tmp_path / "d.csv", data(3))
    page = build(3)
    assert "2026-01-01 00:00 UTC, the data have changed, and the settings have not. That report failed no" in page
    assert "Slope 1.991 2.991 1.000" in page
    assert "the settings have changed, and the data have not" in build(4, set={"confidence": 0.9})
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
    assert "Since the report of 2026-01-03 00:00 UTC" in page
    assert "That report failed a limit. The history holds 4 reports." in page
    slopes = [entry.figures[0] for entry in stored(tmp_path)]
    assert [round(each.value, 1) for each in slopes] == [2, 2.1, 3, 4]
    assert slopes[0].bounds == [2.5]


def test_statistics_that_version_1_stored_as_derived_values_are_mended(tmp_path, build):
    lab(tmp_path, DERIVED, data(5))
    (tmp_path / "output").mkdir()
    store = shutil.copy(CLASHING, tmp_path / "output/lab.history.sqlite")
    with closing(sqlite3.connect(store)) as connection:
        assert connection.execute("SELECT min(value) FROM figures WHERE name = 'f'").fetchone()[0] > 6000
    as_read = stored(tmp_path)
    page = build(9)
    assert ("f 0.2506 0.20037" in page, "The history holds 3 reports" in page) == (True, True)
    assert repr(stored(tmp_path)[:2]) == repr(as_read)
    for entry in stored(tmp_path):
        values = {each.name: each.value for each in entry.figures}
        slope = values["slope"]
        assert [values[name] for name in ("f", "s", "lod")] == pytest.approx([1 / slope, 2 * slope, 3 * slope])
        assert [each.is_statistic for each in entry.figures[:6]] == [False] * 5 + [True]


def test_a_derived_value_does_not_continue_the_statistic_of_its_name(tmp_path, build):
    lab(tmp_path, "history: true")
    build(1)
    page = build(2, set={"derived": {"s": "2*slope"}})
    assert "Change s 3.982 Slope" in page
    assert "s of the fit 0.1017 0.1017 0" in page


def test_a_change_of_status_is_recorded_with_the_same_data(tmp_path, build):
    lab(tmp_path, "history: true\nlimits: [age_hours < 24]")
    build(1)
    os.utime(tmp_path / "d.csv", (1_767_225_600,) * 2)
    assert "neither the data nor the settings have changed. That report failed no limit" in build(1)
    build(1)
    assert [entry.status for entry in stored(tmp_path)] == ["passed", "failed"]


def test_a_batch_waits_for_a_locked_history_once(tmp_path, build, monkeypatch):
    config, waits = lab(tmp_path, "history: true\nby: g", grouped("abc")), []
    build(1)
    wait_until = history.wait_until
    monkeypatch.setattr(history, "MAX_MINUTES_WAITED", 0)
    monkeypatch.setattr(history, "wait_until", lambda *given: waits.append(given) or wait_until(*given))
    with closing(sqlite3.connect(tmp_path / "output/lab.history.sqlite")) as store:
        store.execute("BEGIN EXCLUSIVE")
        reports = reportgen.run(config, formats="json").to_dict()["reports"]
    assert (["Gave up" in each["error"] for each in reports], len(waits)) == ([True] * 3, 1)


@pytest.mark.parametrize("harm", ["text", "cut short", "PRAGMA user_version = 3", "DROP TABLE figures"])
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
        entry = HistoryEntry(number, str(number), "", "passed", [KeyFigure("slope", number)])
        with History(tmp_path, "lab").recording("", entry):
            pass

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(record, range(12)))
    assert sorted(entry.figures[0].value for entry in History(tmp_path, "lab").past("")) == list(range(12))
