"""A lone column of readings, as people type it."""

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
