import re

import pytest
from nightly import CONFIG, command, data, grouped, lab, results, slope_in, snapshot, words, write

import reportgen
from reportgen import ReportError
from reportgen.cli import main

PATTERN = CONFIG.replace("d.csv", "runs/*.csv")


def statuses(index):
    return {each["name"]: each["status"] for each in results(index)["reports"]}


def test_every_name_gets_its_own_safe_file(tmp_path):
    names = ["A/B", "a/b", "../up", "CON", "A", "a", "a b", "a_b", "東京", "大阪", "x" * 300, "x" * 301, "a-csv", ".."]
    reportgen.run(lab(tmp_path, "by: g\ncolumns: {g: {case: keep}}", grouped(names)), formats="json")
    found = {each["name"]: each["results"] for each in results(tmp_path / "output/lab.json")["reports"]}
    assert [slope_in(tmp_path / "output" / found[name]) for name in names] == list(range(1, len(names) + 1))
    assert len({path.lower() for path in found.values()}) == len(names)
    assert all(re.fullmatch(r"lab/(?!CON\.)\w[\w.+-]{,100}", path, re.ASCII) for path in found.values())


def test_files_that_share_a_name_stay_apart(tmp_path):
    for slope, name in enumerate(["a/r.csv", "b/r.csv", "a/x y.csv", "a/x  y.csv"], 1):
        write(tmp_path / "runs" / name, data(slope))
    reportgen.run(write(tmp_path / "lab.yaml", PATTERN.replace("*", "*/*")), formats="json")
    reports = results(tmp_path / "output/lab.json")["reports"]
    slopes = {each["name"]: slope_in(tmp_path / "output" / each["results"]) for each in reports}
    assert slopes == {"a/r.csv": 1, "b/r.csv": 2, "x y": 4, "x y (2)": 3}


def test_the_index_puts_trouble_first_and_links_no_earlier_build(tmp_path):
    config = write(tmp_path / "lab.yaml", PATTERN + "limits: [slope < 2.5]")
    for name, slope in {"good": 2, "steep": 3, "torn": 2}.items():
        write(tmp_path / f"runs/{name}.csv", data(slope))
    assert reportgen.run(config, formats="html,json").exit_status == 3
    before = snapshot(tmp_path / "output/lab")["torn.html"]
    write(tmp_path / "runs/torn.csv", "x,y\n1,2\n")
    assert reportgen.run(config, formats="html,json").exit_status == 2
    index = tmp_path / "output/lab.html"
    page = words(index)
    assert "Of 3 reports, 1 could not be built, 1 failed a limit and 1 passed." in page
    assert page.index("torn.csv") < page.index("2.991") < page.index("good")
    assert set(re.findall(r'href="(lab/[^"]+)"', index.read_text("utf-8"))) == {"lab/good.html", "lab/steep.html"}
    assert results(tmp_path / "output/lab.json")["reports"][2]["results"] is None
    assert snapshot(tmp_path / "output/lab")["torn.html"] == before


def test_rows_in_no_group_are_told_of(tmp_path):
    result = reportgen.run(lab(tmp_path, "by: g", grouped("a") + ",7,14\n"), formats="json")
    assert result.to_dict()["notes"] == ["In d.csv, 1 row with no g went into no report: line 8."]


def test_a_member_has_the_same_figures_as_when_built_alone(tmp_path):
    for slope in (1, 20, 300):
        write(tmp_path / f"runs/r{slope}.csv", data(slope))
    config = write(tmp_path / "lab.yaml", PATTERN)
    reportgen.run(config, formats="figures,json")
    line = [str(config), "--data", str(tmp_path / "runs/r300.csv"), "-f", "figures,json", "-o", str(tmp_path / "alone")]
    from_command = command(*line)
    assert from_command.returncode == 0, from_command.stderr
    assert snapshot(tmp_path / "output/lab/r300-figures") == snapshot(tmp_path / "alone/lab-figures") != {}
    assert results(tmp_path / "output/lab/r300.json") == results(tmp_path / "alone/lab.json")


def test_a_wide_pattern_never_reads_the_batchs_own_files(tmp_path):
    write(tmp_path / "runs/a.csv", data())
    config = write(tmp_path / "runs.yaml", CONFIG.replace("d.csv", '"**/*.csv"'))
    for _ in range(2):
        reportgen.run(config, output=tmp_path, formats="csv,json")
        assert statuses(tmp_path / "runs.json") == {"a": "passed"}


def test_a_template_that_needs_a_reports_values_still_gets_an_index(tmp_path):
    write(tmp_path / "t/report.html.j2", "<p>{{ values.slope }}</p>")
    assert reportgen.run(lab(tmp_path, "by: g\noutput: {template: t}", grouped("a")), formats="html").exit_status == 0
    assert "Of 1 report, 1 was built." in words(tmp_path / "output/lab.html")


def test_several_configs_have_one_index(tmp_path):
    configs = [
        lab(tmp_path / "a", "limits: [n > 3]"),
        lab(tmp_path / "b", "limits: [n > 30]"),
        lab(tmp_path / "c", "by: g", grouped("pq") + "r,1,2\n", "split"),
        lab(tmp_path / "d", "wieghts: x", name="typo"),
    ]
    result = reportgen.run(*configs, formats="json")
    index = tmp_path / "a/output/index.json"
    assert statuses(index) == {"a/lab.yaml": "passed", "b/lab.yaml": "failed", "split": "error", "typo": "error"}
    assert results(index.parent / results(index)["reports"][1]["results"])["status"] == "failed"
    assert results(index)["reports"][3]["error"].startswith("typo.yaml, line 5")
    assert repr(result) == "Of 4 reports, 2 could not be built in full, 1 failed a limit and 1 passed."


@pytest.mark.parametrize("other", ["lab", "LAB", "index"])
def test_configs_that_would_write_one_file_are_refused_before_either_does(tmp_path, other):
    with pytest.raises(ReportError, match="would both write"):
        reportgen.run(lab(tmp_path / "a"), lab(tmp_path / "b", name=other), output=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_unknown_format_is_the_users_fault(tmp_path):
    assert main(["run", str(lab(tmp_path)), str(lab(tmp_path, name="two")), "-f", "pfd"]) == 2


def test_unlike_reports_each_show_their_own_answer(tmp_path):
    configs = [lab(tmp_path, "model: power", name="a"), lab(tmp_path, "derived: {gain: 2*slope}", name="b")]
    reportgen.run(*configs, formats="html")
    assert re.search(r"a built Scale: .* b built Gain: 3\.982 ± ", words(tmp_path / "output/index.html"))
