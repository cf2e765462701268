import subprocess
import sys
from html import unescape

import pytest
import threadpoolctl
from nightly import PATIENCE, data, grouped, lab, results, slope_in, snapshot, write

import reportgen
from reportgen import ReportError
from reportgen.arrays import map_blocks

COLUMNS = {"x": [1, 2, 3, 4, 5], "y": [2.1, 3.9, 6.2, 7.8, 10.1]}
CONFIG = {"x": "x", "y": "y", "sections": "brief"}


def test_analyze_gives_what_run_writes_and_writes_nothing(tmp_path):
    config = lab(tmp_path, "history: true")
    before = snapshot(tmp_path)
    found = reportgen.analyze(config).to_dict()
    assert snapshot(tmp_path) == before
    result = reportgen.run(config, formats="json")
    assert result.paths == [tmp_path / "output/lab.json"]
    assert found == result.to_dict() == results(result.paths[0])


@pytest.mark.parametrize("library", ["builtins.dict", "pandas.DataFrame", "polars.DataFrame", "pyarrow.table"])
def test_any_data_frame_will_do(library):
    module, maker = library.split(".")
    frame = getattr(pytest.importorskip(module), maker)(COLUMNS)
    assert reportgen.analyze(CONFIG, frame).to_dict()["parameters"][1]["estimate"] == pytest.approx(1.99)


def test_run_takes_the_commands_options(tmp_path):
    other = write(tmp_path / "other.csv", data(5))
    result = reportgen.run(
        lab(tmp_path), output=tmp_path / "o", formats=["json"], data=other, set={"limits": ["n > 6"]}
    )
    assert (result.status, result.exit_status, slope_in(tmp_path / "o/lab.json")) == ("failed", 3, 5)


def test_data_that_no_part_would_read_is_refused(tmp_path):
    config = lab(tmp_path, "parts: [{name: a, data: e.csv}]")
    with pytest.raises(ReportError, match="would not be used"):
        reportgen.analyze(config, COLUMNS)


@pytest.mark.parametrize(
    ("name", "start"),
    [("a b.pdf", b"%PDF"), ("a.HTML", b"<!"), ("a.docx", b"PK"), ("v1.2.json", b"{"), ("a.tex", b"%")],
)
def test_save_writes_the_format_of_the_suffix(tmp_path, name, start):
    result = reportgen.analyze(CONFIG, COLUMNS)
    for _ in range(2):
        assert result.save(tmp_path / "new" / name).read_bytes().startswith(start)


def test_save_refuses_an_unknown_suffix(tmp_path):
    with pytest.raises(ReportError, match=r"\.pdf"):
        reportgen.analyze(CONFIG, COLUMNS).save(tmp_path / "a.txt")


def test_a_notebook_shows_the_report_apart_from_its_own_page():
    view = reportgen.analyze(CONFIG | {"title": '"><b>'}, COLUMNS)._repr_html_()
    assert (view.startswith("<iframe"), view.count("<")) == (True, 2)
    assert "<svg" in unescape(view)


def test_a_batch_is_analysed_member_by_member(tmp_path):
    result = reportgen.analyze(lab(tmp_path, "by: g", grouped("ab") + "c,1,2\n"))
    assert (result.status, list(result.members)) == ("error", ["a", "b"])
    assert result.to_dict()["reports"][1]["results"] == result.members["b"].to_dict()


SCRIPT = """
import gc, logging, os, signal, sys, tempfile, warnings
import matplotlib, numpy, multiprocessing, reportgen

def state():
    return (
        dict(os.environ), os.getcwd(), gc.get_threshold(), signal.getsignal(signal.SIGINT),
        signal.getsignal(signal.SIGTERM), numpy.geterr(), dict.copy(matplotlib.rcParams), tempfile.gettempdir(),
        list(logging.root.handlers), logging.root.level, sys.modules["__main__"], multiprocessing.active_children(),
        multiprocessing.get_start_method(allow_none=True), numpy.random.get_state()[1].tolist(),
        "matplotlib.pyplot" in sys.modules,
    )

print("once")
matplotlib.rcParams["lines.linewidth"] = 9
before = state()
reportgen.run("lab.yaml", set={"by": None}, output="one")
assert reportgen.run("lab.yaml", formats="json", jobs=2).status == "passed"
assert state() == before, [pair for pair in zip(before, state()) if pair[0] != pair[1]]
"""


def test_the_callers_process_is_left_alone_and_its_script_needs_no_guard(tmp_path):
    lab(tmp_path, "by: g", grouped("ab"))
    line = [sys.executable, write(tmp_path / "script.py", SCRIPT)]
    run = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE)
    assert (run.stdout, run.stderr, run.returncode) == ("once\n", "", 0)


def test_blas_has_one_thread_during_a_long_pass_and_the_callers_number_after():
    def threads(*_):
        return {each["num_threads"] for each in threadpoolctl.threadpool_info() if each["user_api"] == "blas"}

    with threadpoolctl.threadpool_limits(2, "blas"):
        before = threads()
        assert all(1 in each for each in map_blocks(10**6, threads))
        assert threads() == before


def test_run_points_a_data_frame_to_analyze():
    with pytest.raises(reportgen.ReportError, match="use analyze"):
        reportgen.run(CONFIG, data=COLUMNS)
