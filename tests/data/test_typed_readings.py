"""A column or two of readings, as people type it."""

from contextlib import nullcontext

import numpy as np
import pytest

import reportgen


@pytest.mark.parametrize(
    "text",
    [
        "d\n20.02 mm\n19.98 mm\n20.05 mm\n",
        "d (mm)\n20,02 mm\n19,98 mm\n20,05 mm\n",
        "d (mm)\n２０．０２\n１９.９８\n20.05\n",
    ],
)
def test_every_reading_counts(tmp_path, text):
    (tmp_path / "d.csv").write_text(text, "utf-8")
    mean = reportgen.analyze({"y": "d"}, tmp_path / "d.csv")["mean"]
    assert (mean.estimate, mean.unit) == (pytest.approx(np.mean([20.02, 19.98, 20.05])), "mm")


@pytest.mark.parametrize(("last", "is_asked"), [("3.2,6.42", True), ("3.20,6.4", False), ("3,6.4", False)])
def test_an_unlabelled_row_of_means_is_asked_about(tmp_path, last, is_asked):
    (tmp_path / "d.csv").write_text(f"x,y\n1,2.1\n2,3.9\n3,6.2\n4,7.9\n6,12\n{last}\n")
    with pytest.raises(reportgen.ReportError, match="holds the mean") if is_asked else nullcontext():
        assert reportgen.analyze({"x": "x", "y": "y"}, tmp_path / "d.csv")["n"] == 6


def test_a_mean_with_no_number_of_its_own_is_asked_about(tmp_path):
    (tmp_path / "d.csv").write_text("Trial,g\n1,9.79\n2,9.85\n3,9.78\n4,9.82\n,9.81\n")
    with pytest.raises(reportgen.ReportError, match="holds the mean"):
        reportgen.analyze({"y": "g"}, tmp_path / "d.csv")
