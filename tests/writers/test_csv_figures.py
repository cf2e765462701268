"""The csv and figures formats."""

import codecs
import csv

import pytest
from PIL import Image

import reportgen

DATA = {
    "id": ["=1+1", "@a", "-20", "+b", "µ中", 'a,"b"c'],
    "x": [1, 2, 3, 4, 5, 6],
    "y": [2.1, 3.9, 6.2, 7.8, 10.3, 11.7],
}


def rows(path):
    assert path.read_bytes().startswith(codecs.BOM_UTF8)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_numbers_keep_full_precision(tmp_path):
    result = reportgen.analyze({"x": "x", "y": "y"}, DATA)
    folder, results = result.save(tmp_path / "lab.csv"), result.to_dict()
    table = rows(folder / "parameters.csv")
    assert [float(row["Estimate"]) for row in table] == [each["estimate"] for each in results["parameters"]]
    assert [float(row["p"]) for row in table] == [each["p_value"] for each in results["parameters"]]
    by_line = {int(row["line"]): row for row in rows(folder / "residuals.csv")}
    assert len(by_line) == len(results["influential"]) == 6
    for each in results["influential"]:
        for name in ("residual", "studentized", "leverage", "cooks_distance"):
            assert float(by_line[each["line"]][name]) == pytest.approx(each[name], rel=1e-14)


@pytest.mark.parametrize("name", ["residuals", "rows"])
def test_labels_stay_text(tmp_path, name):
    folder = reportgen.analyze({"x": "x", "y": "y", "id": "id"}, DATA).save(tmp_path / "lab.csv")
    assert [row["id"] for row in rows(folder / f"{name}.csv")] == ["'=1+1", "'@a", "-20", "'+b", "µ中", 'a,"b"c']


def test_grouped_rows_keep_their_own_fit(tmp_path):
    data = DATA | {"g": [2, 1, 2, 1, 2, 1]}
    found = rows(reportgen.analyze({"x": "x", "y": "y", "group": "g"}, data).save(tmp_path / "a.csv") / "residuals.csv")
    assert [float(row["group"]) for row in found] == data["g"]
    assert [float(row["fitted"]) + float(row["residual"]) for row in found] == pytest.approx(data["y"])


def test_an_undefined_value_is_an_empty_cell(tmp_path):
    folder = reportgen.analyze({"x": "x", "y": "2*x"}, DATA).save(tmp_path / "lab.csv")
    assert {row["studentized"] for row in rows(folder / "residuals.csv")} == {""}


def test_each_part_has_its_own_rows(tmp_path):
    config = {"x": "x", "parts": [{"name": "甲", "y": "y"}, {"name": "乙", "y": "y^2"}]}
    folder = reportgen.analyze(config, DATA).save(tmp_path / "lab.csv")
    assert len({path.read_bytes() for path in folder.glob("*residuals*")}) == 2


def test_figures_come_in_three_kinds_under_steady_names(tmp_path):
    folder = reportgen.analyze({"x": "x", "y": "y", "sections": "brief"}, DATA).save(tmp_path / "lab.figures")
    assert sorted(path.name for path in folder.iterdir()) == ["fit.pdf", "fit.png", "fit.svg"]
    with Image.open(folder / "fit.png") as image:
        assert round(image.info["dpi"][0]) == 300
