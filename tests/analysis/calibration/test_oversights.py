"""Runs that a slip in the file or the config could let pass: each must fail, or page one must say what happened."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from printed import Printed

import reportgen
from reportgen.cli import main
from reportgen.errors import ReportError

LEVELS = np.array([1.0, 2, 5, 20, 50, 200, 400, 500])
UNKNOWNS = {"where": 'Type != "std"', "nominal": "Nominal"}


def hplc(factors=(), seed=1, scale=1):
    rows = [(f"STD{at}", "std", x) for at, x in enumerate(LEVELS)]
    rows += [(name, "qc", x) for name, x in [("LQC", 3), ("MQC", 150), ("HQC", 375)] for _ in range(2)]
    data = pd.DataFrame([*rows, ("S", "sample", 30)], columns=["Name", "Type", "x"])
    data["x"] *= scale
    data["y"] = data.x * (1 + 0.02 * np.random.default_rng(seed).normal(size=len(data)))
    for at, factor in dict(factors).items():
        data.loc[at, "y"] *= factor
    return data.assign(Nominal=data.x.where(data.Type == "qc"), x=data.x.where(data.Type == "std"))


def by_m10(data, unknowns=UNKNOWNS, standards="", **keys):
    calibration = {"unknowns": unknowns, "accept": "m10", "standards": standards}
    return reportgen.analyze(
        {"x": "x", "y": "y", "id": "Name", "weights": "1/x^2", "calibration": calibration, **keys}, data
    )


def unknowns(result):
    return {each["name"]: each for each in result.to_dict()["calibration"].get("unknowns", [])}


def text(result):
    return Printed(result).text


class Elisa:
    """Standards in columns 1 and 2; two controls and three samples in 3 and 4."""

    def __init__(self, folder):
        self.folder, random = folder, np.random.default_rng(1)
        self.grids = {name: np.full((8, 12), "", object) for name in ("OD", "Conc", "Sample", "Nominal", "Dilution")}
        amounts = np.zeros((8, 4))
        amounts[:, :2] = self["Conc"][:, :2] = np.c_[[1000, 500, 250, 125, 62.5, 31.25, 15.6, 0]]
        amounts[:5, 2:] = np.c_[[50, 400, 200, 600, 5]]
        self["Sample"][:5, 2:4], self["Nominal"][:2, 2:4] = np.c_[["Low", "High", "S1", "S2", "S3"]], np.c_[[50, 400]]
        self["OD"][:] = 0.04
        self["OD"][:, :4] = ((0.05 + 3 * amounts / (amounts + 300)) * random.normal(1, 0.02, (8, 4))).round(3)

    def __getitem__(self, name):
        return self.grids[name]

    def save(self):
        for file, names in {"plate.csv": ["OD"], "layout.csv": list(self.grids)[1:]}.items():
            grids = (
                pd.DataFrame(self[name], list("ABCDEFGH"), range(1, 13)).to_csv(index_label=name) for name in names
            )
            (self.folder / file).write_text("\n".join(grids))

    def run(self, missing=(), dilution="Dilution", detection="ich", standards="", **keys):
        self.save()
        data = {
            "path": str(self.folder / "plate.csv"),
            "layout": str(self.folder / "layout.csv"),
            "missing": [*missing],
        }
        rows = {"name": "Sample", "nominal": "Nominal", "dilution": dilution}
        config = {"data": data, "x": "Conc", "y": "OD", "model": "logistic4", "weights": "1/fitted^2"}
        return reportgen.analyze(
            config
            | {"calibration": {"unknowns": rows, "tolerance": 0.2, "detection": detection, "standards": standards}}
            | keys
        )


@pytest.fixture
def plate(tmp_path):
    return Elisa(tmp_path)


@pytest.mark.parametrize("keys", [UNKNOWNS, {"name": "Name", "nominal": "Nominal"}])
@pytest.mark.parametrize(("where", "scale"), [('An == "a"', 1), ('An == "a" and Type == "std" and x < 600', 1000)])
def test_another_analyte_is_not_read_off_this_line(keys, where, scale):
    own = hplc({8: 1.35, 9: 1.35})
    result = by_m10(pd.concat([own.assign(An="a"), hplc(seed=2, scale=scale).assign(An="b")]), keys, where=where)
    assert result.status == "failed" and unknowns(result) == unknowns(by_m10(own))
    assert "is not reported: S. 6 control readings outside the selection are not judged: LQC, MQC and HQC." in text(
        result
    )


@pytest.mark.parametrize("standards", [0, 1, 8])
def test_another_analyte_stays_out_however_few_its_standards(standards):
    own, other = hplc(), hplc(seed=2, scale=1000).assign(An="b", Name=lambda data: data.Name + "b")
    result = by_m10(pd.concat([own.assign(An="a"), other[8 - standards :]]), where='An == "a"')
    assert result.status == "passed" and unknowns(result) == unknowns(by_m10(own))


@pytest.mark.parametrize(("scale", "first"), [(1, 0), (1000, 0), (1, 6)])
def test_samples_are_not_read_off_an_analyte_that_has_none_of_its_own(scale, first):
    data = pd.concat([hplc()[:8].assign(An="a"), hplc(seed=2, scale=scale)[first:].assign(An="b")])
    with pytest.raises(ReportError, match=r"holds for no sample.*standards: under calibration"):
        by_m10(data, {"where": 'Type != "std"'}, where='An == "a"')
    result = by_m10(data, {"where": 'Type != "std"'}, 'An == "a"', where='An == "a"')
    assert not unknowns(result) and "7 sample readings outside the selection are not reported: LQC" in text(result)


@pytest.mark.parametrize("where", ['An == "a" and x < 450', "kept"])
def test_each_part_of_a_where_is_judged_alone(where):
    own, other = hplc().assign(An="a"), hplc(seed=2).assign(An="b", y=lambda data: data.y / 2)
    result = by_m10(pd.concat([own, other]), where=where, columns={"kept": {"formula": 'An == "a" and x < 450'}})
    assert unknowns(result) == unknowns(by_m10(own, where="x < 450"))


def test_a_part_that_mixes_x_with_other_columns_is_a_question():
    with pytest.raises(ReportError, match="mixes x or y with other columns"):
        by_m10(pd.concat([hplc().assign(An="a"), hplc().assign(An="b")]), where='An == "a" or x > 450')


def test_a_blank_and_one_standard_are_a_calibration_of_their_own():
    other = pd.DataFrame(
        {"Name": ["B", "C", "S"], "Type": ["std", "std", "sample"], "x": [0, 10, None], "y": [0, 5, 3]}
    )
    with pytest.raises(ReportError, match="holds for no sample"):
        by_m10(pd.concat([hplc()[:8].assign(An="Zn"), other.assign(An="Cu")]), where='An == "Zn"')


def test_a_switch_for_the_standards_loses_no_sample():
    data = hplc().assign(Use=[1] * 7 + [0] * 8)
    assert unknowns(by_m10(data, where="Use == 1")) == unknowns(by_m10(data, where="x < 450")) != {}


def test_a_where_that_leaves_no_unknown_is_named_as_the_cause():
    data = pd.concat([hplc()[:8].assign(An="a"), hplc().assign(An="b")])
    with pytest.raises(ReportError, match="where leaves out every unknown"):
        by_m10(data, {"name": "Name"}, 'An == "a"', where='An == "a"')


def test_a_bad_lowest_level_goes_in_place_of_the_level_that_it_makes_fail():
    data = pd.concat([hplc({0: 1.6}), hplc({0: 1.6}, seed=2)[:8]])
    standards = by_m10(data).to_dict()["calibration"]["standards"]
    assert [each["nominal"] for each in standards if not each["passed"]] == [1, 1]


@pytest.mark.parametrize(("signal", "is_named"), [(0.6, True), (0.1, False)])
def test_m10_names_a_blank_over_a_fifth_of_the_lowest_standard(signal, is_named):
    data = pd.concat([hplc(), pd.DataFrame({"Name": ["Blank"], "Type": "std", "x": 0, "y": signal})])
    assert ("1 blank reads over a fifth of the lowest standard" in text(by_m10(data))) == is_named


def test_a_wild_control_is_named_though_no_tolerance_is_set():
    config = {"x": "x", "y": "y", "id": "Name", "weights": "1/x^2", "calibration": {"unknowns": UNKNOWNS}}
    assert "1 control is far from nominal: HQC (−5" in text(reportgen.analyze(config, hplc({12: 0.45, 13: 0.45})))
    assert "far from nominal" not in text(reportgen.analyze(config, hplc()))


def test_the_terminal_counts_the_samples_that_it_has_no_room_for():
    samples = [{"name": f"S{at}", "readings": [10 * at]} for at in range(1, 12)] + [{"name": "T", "readings": [900]}]
    result = by_m10(hplc()[:8], samples)
    assert "12 samples, in the first table  (1 is flagged)" in repr(result)


def test_a_where_that_drops_the_controls_names_them_and_fails_the_run():
    result = by_m10(hplc(), where='Type != "qc"')
    assert result.status == "failed" and "are not judged: LQC, MQC and HQC" in text(result)


def test_the_terminal_says_what_the_selection_passes_over(tmp_path, capsys):
    pd.concat([hplc().assign(An="a"), hplc().assign(An="b")]).to_csv(tmp_path / "run.csv", index=False)
    (config := tmp_path / "run.yaml").write_text(
        'data: run.csv\nx: x\ny: y\nwhere: An == "a"\ncalibration: {unknowns: {name: Name, nominal: Nominal}}'
    )
    main(["run", str(config), "--format", "html"])
    assert "6 control readings outside the selection are not judged: LQC" in capsys.readouterr().out


@pytest.mark.parametrize(("factor", "keys", "verdict"), [(1, {}, "ok"), (3, {}, "concern"), (1, None, "concern")])
def test_the_lowest_standard_may_have_the_leverage_that_its_weight_gives_it(factor, keys, verdict):
    x = np.array([1.0, 5, 25, 100, 250, 500, 750])
    y = x * np.random.default_rng(3).normal(1, 0.02, 7) * np.r_[factor, np.ones(6)]
    config = {"x": "x", "y": "y", "weights": "1/x^2"} | ({} if keys is None else {"calibration": keys})
    result = reportgen.analyze(config, {"x": x, "y": y})
    assert result["checks.influence"] == verdict
    assert ("the lowest standard sets the low end (leverage 0.97)" in text(result)) == (verdict == "ok")


def test_trimming_the_standards_keeps_a_failing_control(plate):
    plate["OD"][0, 2:4] *= 1.6
    with pytest.raises(ReportError, match="picks both standards and samples by their wells"):
        plate.run(where='Row != "A"')
    assert unknowns(plate.run(standards='Row != "A"'))["Low"]["passed"] is False
    assert "Low" not in unknowns(plate.run(standards='Row != "A"', where='Row != "A"'))


@pytest.mark.parametrize(("at", "factor"), [(0, 1.5), (0, 1.6), (1, 0.7), (1, 1.3)])
def test_m10_rejects_the_standard_at_fault_whatever_its_leverage(at, factor):
    data = hplc({at: factor})
    found, kept = by_m10(data).to_dict(), data[:8].drop(at)
    assert np.flatnonzero([each["rejected"] for each in found["calibration"]["standards"]]).tolist() == [at]
    assert_allclose(
        [each["estimate"] for each in found["parameters"]], np.polyfit(kept.x, kept.y, 1, w=1 / kept.x)[::-1]
    )


@pytest.mark.parametrize("others", ["", "1", "same"])
@pytest.mark.parametrize("cell", ["1:10", "1/10", "10x", "×10", "1 in 10", "10"])
def test_dilutions_are_read_as_written(cell, others):
    data = hplc().assign(Dil=cell if others == "same" else others)
    data.loc[14, "Dil"] = cell
    assert unknowns(by_m10(data, UNKNOWNS | {"dilution": "Dil"}))["S"]["dilution"] == 10


@pytest.mark.parametrize(("cell", "missing"), [("2:5", []), ("01:10:00", []), ("1:10", ["1:10"]), ("-9", ["-9"])])
def test_a_dilution_that_is_not_known_is_not_taken_as_one(plate, cell, missing):
    plate["Dilution"][2, 2:4] = cell
    with pytest.raises(ReportError, match="Write the factor"):
        plate.run(missing)
    hplc().assign(Dil=[*"1" * 14, cell]).to_csv(path := plate.folder / "run.csv", index=False)
    with pytest.raises(ReportError, match="Write the factor"):
        reportgen.analyze(
            {
                "data": {"path": str(path), "missing": missing},
                "x": "x",
                "y": "y",
                "calibration": {"unknowns": UNKNOWNS | {"dilution": "Dil"}},
            }
        )


def test_dilutions_that_are_not_applied_are_a_question(plate):
    plate["Dilution"][:5, 2:4] = 1
    assert unknowns(plate.run(dilution=""))["S1"]["dilution"] == 1
    plate["Dilution"][2, 2:4] = 20
    with pytest.raises(ReportError, match=r"well C3.*dilution: Dilution.*dilution: 1"):
        plate.run(dilution="")
    assert [unknowns(plate.run(dilution=each))["S1"]["dilution"] for each in ("Dilution", "1")] == [20, 1]


@pytest.mark.parametrize(
    "name", ["Dilution factor", "3. Dilutions", "sample_dil", "DilFactor", "DF", "D.F.", "Diluição"]
)
def test_a_column_is_asked_about_by_any_of_its_names(name):
    with pytest.raises(ReportError, match="may be its dilution"):
        by_m10(hplc().assign(**{name: "1:5"}))


def test_a_second_column_of_factors_and_one_that_cannot_be_read_are_asked_about():
    with pytest.raises(ReportError, match=r"dilution: Dil\*Multiplier"):
        by_m10(hplc().assign(Dil=10, Multiplier=2), UNKNOWNS | {"dilution": "Dil"})
    with pytest.raises(ReportError, match="may be its dilution"):
        by_m10(hplc().assign(Dilution="1+9"))


@pytest.mark.parametrize("columns", [{"Diluent": 5}, {"Dilution": "none"}, {"Dil": 1}])
def test_other_columns_are_not_asked_about(columns):
    assert unknowns(by_m10(hplc().assign(**columns))) == unknowns(by_m10(hplc()))


def test_init_knows_that_gen5_puts_dilutions_beside_the_amounts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, amounts = "STD1,STD2,STD3,STD4,SPL1,SPL2", "10,20,40,80,5,"
    layout = "".join(f"{row},{names},Well ID\n,{amounts},Conc/Dil\n" for row in "ABCD")
    readings = "".join(f"{row},0.1,0.2,0.4,0.8{at},0.3,0.3,660\n" for at, row in enumerate("ABCD"))
    (tmp_path / "g.csv").write_text(f"Layout\n,1,2,3,4,5,6\n{layout}\n660\n,1,2,3,4,5,6\n{readings}")
    with pytest.raises(ReportError, match="may hold samples' dilutions"):
        reportgen.analyze(
            {"data": "g.csv", "x": "Conc/Dil", "y": "660", "calibration": {"unknowns": {"name": "Well ID"}}}
        )
    assert main(["init", "g.csv"]) == 0
    found = unknowns(reportgen.analyze("g.yaml"))
    assert [found[name]["estimate"] for name in ("SPL1", "SPL2")] == pytest.approx([150, 30], rel=0.02)


def test_init_uses_the_grids_of_dilutions_and_nominal_amounts(plate, monkeypatch):
    plate["Dilution"][2:5, 2:4] = np.c_[[2, 5, 10]]
    plate.grids = {name: plate[name] for name in ("OD", "Dilution", "Nominal", "Sample", "Conc")}
    plate.save()
    monkeypatch.chdir(plate.folder)
    main(["init", "plate.csv", "--layout", "layout.csv"])
    found = unknowns(reportgen.analyze("plate.yaml"))
    assert (found["S2"]["dilution"], found["Low"]["nominal"]) == (5, 50)


@pytest.mark.parametrize("limits", [[], ["m10.standards > 0.8"]])
def test_m10_says_what_it_had_no_controls_for(limits):
    page = text(by_m10(hplc(), {"where": 'Type != "std"'}, limits=limits))
    assert page.count("Only the standards were judged") == 2 and "controls were judged" not in page
    result = by_m10(hplc().query("Name != 'LQC'"), limits=limits)
    assert result.status == "passed" and "controls at 2 levels only" in text(result)


def test_m10_fails_a_control_outside_the_range_that_is_left():
    result = by_m10(hplc({6: 1.4, 7: 0.6}))
    assert (result.status, unknowns(result)["HQC"]["passed"]) == ("failed", False)
    assert "Those of HQC fail, since the nominal amount lies outside" in text(result)


def test_page_one_names_what_the_layout_gets_wrong(plate):
    remarks = [
        "2 points seem to be controls, but were taken as standards: wells A3 and A4",
        "8 wells have a clear signal, but are empty in the layout: wells C5–F6",
    ]
    assert not any(each in text(plate.run()) for each in ("seem", "clear signal", "contaminated", "disagree"))
    plate["Conc"][0, 2:4], plate["OD"][2:6, 4:6] = 50, 1.2
    assert all(each in text(plate.run()) for each in remarks)


def test_a_control_that_lost_a_reading_fails(plate):
    plate["OD"][1, 2] = "OVRFLW"
    assert plate.run(["OVRFLW"]).status == "failed"


@pytest.mark.parametrize("weights", ["1/fitted^2", "1/fitted", "1/y^2"])
def test_subtracted_blanks_are_not_weighted_by_their_signal(plate, weights):
    result = plate.run(y="OD - 0.05", weights=weights)
    assert (result.status, result.to_dict()["fit"]["n"]) == ("passed", 14)
    assert plate.run(weights=weights).to_dict()["fit"]["n"] == 16


def test_a_condition_on_x_loses_neither_samples_nor_empty_wells(plate):
    result = plate.run(y="OD - blank", constants={"blank": {"mean": "OD", "where": "Conc == 0"}}, where="Conc < 1000")
    assert (len(unknowns(result)), result.to_dict()["data"]["rows_left_out"]) == (5, 0)


@pytest.mark.parametrize(("dilution", "flag"), [(10, "dilutions_disagree"), (3, None)])
def test_dilutions_of_one_sample_must_agree(plate, dilution, flag):
    plate["Sample"][3, 2:4], plate["Dilution"][2, 2:4] = "S1", dilution
    found = unknowns(plate.run())
    assert found["S1 ×1"]["flag"] == found[f"S1 ×{dilution}"]["flag"] == flag


def test_blanks_do_not_extend_a_curve(plate):
    found = unknowns(plate.run(detection="blanks"))["S3"]
    assert (found["flag"], found["bound"]) == ("below_range", 15.6)


@pytest.mark.parametrize(("noise", "words"), [(0.1, "(below the LOQ)"), (2, "S: no value  (cannot be quantified)")])
def test_a_bound_is_called_what_it_is(noise, words):
    x = np.arange(0.0, 11)
    config = {"x": "x", "y": "y", "calibration": {"unknowns": [{"name": "S", "readings": [-0.5]}]}}
    result = reportgen.analyze(config, {"x": x, "y": x + noise * (-1) ** x})
    assert words in repr(result) and ("Nothing can be quantified" in text(result)) == (noise == 2)


@pytest.mark.parametrize(("blank", "is_named"), [(30, True), (39, False)])
@pytest.mark.parametrize("where", ["", "x > 0", 'x != "n.d."'])
def test_a_blank_that_reads_inside_the_range_is_named(blank, is_named, where):
    logs = np.arange(1.0, 8)
    data = {"x": [*10**logs, 0], "y": [*(38 - 3.3 * logs + 0.1 * np.cos(3 * logs)), blank]}
    result = reportgen.analyze({"x": "log10(x)", "y": "y", "where": where, "calibration": {}}, data)
    assert ("may be contaminated" in text(result)) == is_named


def test_one_wild_error_does_not_flatten_the_strip():
    assert "Errors beyond ±75% are drawn at that value" in text(by_m10(hplc({3: 30})))


def compared(names=("Ref", "New"), **keys):
    random = np.random.default_rng(3)
    truth = np.exp(random.uniform(np.log(40), np.log(800), 60))
    results = np.array([truth, 3 + 1.05 * truth]) * random.normal(1, 0.03, (2, 60))
    config = {"x": names[0], "y": names[1], "model": {"method": "deming"}}
    return reportgen.analyze(config | keys, dict(zip(names, results.round(1))))


def test_a_slope_between_logarithms_is_no_proportional_bias():
    page = text(compared(x="log10(Ref)", y="log10(New)"))
    assert "ratio of the methods changes" in page and "proportional bias of" not in page


def test_the_verdict_allows_for_the_bias_at_a_decision_level():
    assert "No proportional or constant bias" in repr(compared())
    assert "There is a bias at a decision level" in repr(compared(predict=[90]))


def test_brackets_that_name_the_methods_are_no_units():
    found = repr(compared(("Glucose (serum)", "Glucose (plasma)"), predict=[90]))
    assert "Glucose (plasma) = " in found and "Bias at 90: " in found


def test_limits_on_agreement_get_useful_errors():
    with pytest.raises(ReportError, match="Leave the sign out"):
        compared(limits=["agreement.percent.bias < 5%"])
    with pytest.raises(ReportError, match="units differ"):
        compared(("Ref (µmol/L)", "New (mg/dL)"), limits=["agreement.bias < 5"])


@pytest.mark.parametrize(("start", "step", "flag"), [(38, -3.3, "no_reading"), (1, 3.3, "below_range")])
def test_a_zero_is_no_reading_where_it_would_mean_a_vast_amount(start, step, flag):
    logs = np.repeat(np.arange(1.0, 7), 2)
    signals = start + step * logs + np.random.default_rng(1).normal(0, 0.1, 12)
    data = {"Sample": [None] * 12 + ["A"], "Copies": [*10**logs, None], "Cq": [*signals, 0]}
    config = {"x": "log10(Copies)", "y": "Cq", "calibration": {"unknowns": {"name": "Sample"}}}
    assert reportgen.analyze(config, data).to_dict()["calibration"]["unknowns"][0]["flag"] == flag
