"""Unusual data and configs each get the sentence that is written for them. The snapshots hold the rest of the page."""

import re

import numpy as np
import pytest
from specimens import COLUMNS, SIZE
from transcript import LEAKS, page_text, transcript

import reportgen

ROW = np.arange(SIZE)
X, NOISE = COLUMNS["time"] + 1, np.random.default_rng(8).normal(size=SIZE)
BASE = {
    "x (s)": X,
    "y (m)": 4 + 2 * X + NOISE,
    "z": COLUMNS["z"],
    "site": COLUMNS["site"],
    "pair": ROW // 2,
    "w": 1 + ROW % 4,
    "day": COLUMNS["day"],
}
EXACT, SATURATING = 4 + 2 * X, 20 * X / (3 + X) + 0.3 * NOISE
COUNTS = np.random.default_rng(9).poisson(np.exp(1 + 0.2 * X))
ROBUST, DEMING, RANKED = ({"model": {"method": each}} for each in ("robust", "deming", "passing_bablok"))
POISSON = {"model": {"family": "poisson"}}
DILUTED = {
    "x (s)": [*X[:10], *[None] * 6],
    "y (m)": [*(EXACT + 0.05 * NOISE)[:10], 9, 9.1, 8.5, 8.6, 90, 1],
    "name": [*["standard"] * 10, *"AAAABC"],
    "times": [*[1] * 12, 4, 4, 1, 1],
}
BLANKS = {"x (s)": [0, 0, 0, *X[:9]], "y (m)": 4 + 2 * np.array([0, 0, 0, *X[:9]]) + 0.1 * NOISE[:12]}


def unknowns(*readings, **keys):
    listed = [{"name": "ABCDEF"[at], "readings": each} for at, each in enumerate(readings)]
    return {"calibration": {"unknowns": listed, **keys}}


def accepted(formula, value):
    return {"derived": {"v": {"formula": formula, "accepted": value}}}


# A phrase of the page, the keys, and columns that are added to BASE or, with another length, replace it.
CASES = {
    "two-amounts": ("A", {"model": {"degree": 2}} | unknowns([20]), {"y (m)": (X - 7) ** 2 + NOISE}),
    "dilutions": ("disagree", {"calibration": {"unknowns": {"name": "name", "dilution": "times"}}}, DILUTED),
    "blanks": ("scatter of 3 blanks", {"calibration": {"detection": "blanks"}}, BLANKS),
    "intercept-detection": ("intercept", {"calibration": {"detection": "intercept"}}, BLANKS),
    "no-quantitation": ("too flat", {"calibration": {"detection": "din32645"}}, {"y (m)": 0.1 * X + 3 * NOISE}),
    "borrowed-weight": ("nearest standard", {"weights": "w"} | unknowns([12]), {}),
    "fieller": ("Fieller", unknowns([12, 13], [99], interval="fieller"), {}),
    "m10": ("M10", unknowns([12], accept="m10"), {"y (m)": EXACT + 0.1 * NOISE + 6 * (ROW == 9)}),
    "samples-in-groups": ("north", {"group": "site"} | unknowns([12]), {}),
    "unknown-weight": ("weight is not known", {"weights": "w", "predict": [3], "sections": "full"}, {}),
    "undefined-value": ("no finite value", {"derived": {"v": "log(-slope)"}}, {}),
    "never-reached": (
        "never reaches",
        {"model": "michaelis_menten", "derived": {"v": {"x_at": 50}}},
        {"y (m)": SATURATING},
    ),
    "accepted-within": ("lies within", accepted("1/(slope - 1.9)", 8), {}),
    "accepted-outside": ("lies outside", accepted("exp(20*slope)", 1), {}),
    "accepted-exactly": ("within a tenth", accepted("slope", float(np.polyfit(X, BASE["y (m)"], 1)[0])), {}),
    "systematic": ("systematic", {"columns": {"y": {"systematic": "2% + 0.1"}, "x": {"systematic": "1%"}}}, {}),
    "uncertain-blank": (
        "leave out the uncertainty",
        {"y": "y - b", "constants": {"b": {"value": 1, "uncertainty": 0.3}}},
        {},
    ),
    "constant-from-rows": (
        "b",
        {"y": "y - b", "constants": {"b": {"mean": "y", "where": "x == 0"}}, "derived": {"v": "b/slope"}},
        BLANKS,
    ),
    "held-at-a-constant": (
        "Offset",
        {
            "y": "y - b",
            "model": {"type": "decay", "fixed": {"offset": 0}},
            "constants": {"b": {"value": 1, "uncertainty": 0.05}},
            "derived": {"v": "2*tau"},
        },
        {"y (m)": 10 * np.exp(-X / 3) + 1 + 0.1 * NOISE},
    ),
    "bounds": (
        "Bounds:",
        {"model": {"type": "michaelis_menten", "bounds": {"Km": {"min": 2.95, "max": 3.05}, "Vmax": {"min": 0}}}},
        {"y (m)": SATURATING},
    ),
    "centred-groups": ("in each group", {"group": "site", "model": {"center": True}}, {}),
    "jointly-useful": ("none clearly adds", {"x": ["x", "z"]}, {"z": X + 0.05 * COLUMNS["z"]}),
    "compared-on-fewer-rows": ("same 30", {"compare": [{"x": ["x", "z"]}]}, {"z": [*[None] * 6, *COLUMNS["z"][6:]]}),
    "compared-without-intercept": ("uncentred", {"compare": [{"model": {"intercept": False}}, {"weights": "w"}]}, {}),
    "compared-alike-in-weights": (
        "Parabola",
        {"weights": "w", "compare": [{"name": "Parabola", "model": {"degree": 2}}]},
        {},
    ),
    "compared-and-failed": ("could not be fitted", {"group": "site", "compare": [{"model": {"degree": 12}}]}, {}),
    "curve-with-errors-in-x": (
        "orthogonal",
        {
            "model": "michaelis_menten",
            "intervals": "wald",
            "columns": {"x": {"uncertainty": 0.1}, "y": {"uncertainty": 0.3}},
        },
        {"y (m)": SATURATING},
    ),
    "shared-with-robust-errors": (
        "reject sharing",
        {"model": {"type": "michaelis_menten", "shared": ["Km"]}, "group": "site", "standard_errors": "hc3"},
        {"y (m)": SATURATING},
    ),
    "averaged-with-bars": (
        "averaged",
        {"average": "pair", "columns": {"y": {"uncertainty": 1, "systematic": "1%"}}, "derived": {"v": "2*slope"}},
        {},
    ),
    "headline": ("R²", {"headline": ["r_squared", "intercept", "s", "unknowns.A"]} | unknowns([12]), {}),
    "limits": (
        "Shape",
        {
            "limits": [
                'checks.linearity == "ok"',
                "1 < slope < 1.5",
                "n >= 36",
                "not r_squared < 0.5",
                "slope.p_value < 0.05 or s < 1",
            ]
        },
        {},
    ),
    "tests": (
        "greater",
        {
            "tests": [
                {"parameter": "slope", "value": 1.9, "alternative": "greater"},
                {"parameter": "intercept", "value": 4, "alternative": "less"},
            ]
        },
        {},
    ),
    "untestable": (
        "cannot be tested",
        {"tests": [{"parameter": "slope", "value": 1}], "sections": ["summary"]},
        {"y (m)": EXACT},
    ),
    "no-better-than-zero": ("than zero does", {"x": ["x", "z"], "model": {"intercept": False}}, {"y (m)": NOISE}),
    "no-better-than-a-constant": ("than a constant does", {"x": ["x", "z"]}, {"y (m)": NOISE}),
    "uncertain-constant": (
        "systematic",
        {"constants": {"c": {"value": 2, "uncertainty": "3%"}}, "derived": {"v": "c*slope"}},
        {},
    ),
    "units-in-names": ("mL", {"x": "t_min", "y": "volume_mL"}, {"t_min": X, "volume_mL": EXACT + NOISE}),
    "one-digit": ("±", {"output": {"rounding": "one-digit"}, "confidence": 0.68, "predict": [3]}, {}),
    "pdg": ("±", {"output": {"rounding": "pdg"}, "confidence": 0.997, "predict": [3]}, {}),
    "left-out": (
        "spilt",
        {"exclude": [{"line": 4, "reason": "spilt"}], "where": "x < 12"},
        {"y (m)": [None, *BASE["y (m)"][1:]]},
    ),
    "robust-weights": ("robust", ROBUST | {"weights": "1/fitted^2"}, {}),
    "robust-exact": ("exactly", ROBUST | {"sections": ["summary"]}, {"y (m)": EXACT}),
    "robust-mostly-exact": (
        "Most points",
        ROBUST | {"sections": ["summary"]},
        {"y (m)": EXACT + NOISE * (ROW % 4 == 0)},
    ),
    "robust-bend": ("smooth bend", ROBUST, {"y (m)": EXACT + 0.1 * NOISE - np.maximum(X - 10, 0) ** 2}),
    "robust-two-populations": (
        "second population",
        ROBUST,
        {"y (m)": EXACT + 0.3 * NOISE + 20 * (ROW % 5 < 2)},
    ),
    "methods-exact": ("exactly", DEMING | {"sections": ["summary"]}, {"y (m)": X}),
    "methods-few": ("few", DEMING, {"x": X[:5], "y": X[:5] + 0.05 * NOISE[:5]}),
    "methods-of-means": ("those of means", DEMING | {"average": "pair", "where": "pair < 17"}, {"y (m)": X + NOISE}),
    "methods-in-groups": ("north", RANKED | {"group": "site", "predict": [5]}, {"y (m)": X + 1 + 0.5 * NOISE}),
    "methods-below-zero": ("below zero", RANKED | {"x": "x - 6"}, {"y (m)": X - 6 + 0.5 * NOISE}),
    "methods-bent": ("cusum", RANKED, {"y (m)": X + 0.1 * (X - 7) ** 2 + 0.1 * NOISE}),
    "methods-with-a-ratio": (
        "variance",
        {"model": {"method": "deming", "error_ratio": 4}},
        {"y (m)": X + 1 + 0.5 * NOISE},
    ),
    "counts-by-date": ("per day", POISSON | {"x": "day"}, {"y (m)": COUNTS}),
    "counts-identity-link": ("identity", {"model": {"family": "poisson", "link": "identity"}}, {"y (m)": COUNTS}),
    "counts-with-many-terms": (
        "Table 1 [parameters",
        POISSON | {"x": ["x", "z", "site", "w", "x * z", "z^2", "w^2"]},
        {"y (m)": COUNTS},
    ),
    "counts-compared": (
        "Other",
        POISSON | {"compare": [{"model": {"family": "poisson", "degree": 2}}, {"name": "Other", "y": "y + w"}]},
        {"y (m)": COUNTS},
    ),
    "counts-compared-rescaled": (
        "rescaled",
        POISSON | {"standard_errors": "rescaled", "compare": [{"x": ["x", "z"]}]},
        {"y (m)": COUNTS},
    ),
    "counts-through-zero": ("Poisson", {"model": {"family": "poisson", "intercept": False}}, {"y (m)": COUNTS}),
    "counts-by-formula": (
        "Poisson",
        {"model": {"family": "poisson", "type": "formula", "formula": "a*exp(b*x)", "start": {"a": -1, "b": 1}}},
        {"y (m)": COUNTS},
    ),
    "cloglog": ("log", {"model": {"family": "binomial", "link": "cloglog", "trials": 60}}, {"y (m)": COUNTS}),
    "values-in-text": (
        "Slope",
        {
            "model": "michaelis_menten",
            "derived": {"v": "1/(Km - 2.8)"},
            "text": {"discussion": "Slope {v} {v.lower} {v.upper} {Km.se} {Km.unit} {n} {aic} {s} {Km.p_value}"},
        },
        {"y (m)": SATURATING},
    ),
    "tex-in-labels": (
        "√",
        {"columns": {"y": {"label": r"$\sqrt[3]{a} \cdot \bar x\,\left(b\right)^\circ \frac{1}{n} \mathrm{d}_0$"}}},
        {},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_case(name, text_snapshot):
    phrase, keys, columns = CASES[name]
    data = BASE | columns if all(len(each) == SIZE for each in columns.values()) else columns
    sections = ["summary", "parameters", "variation", "prediction", "diagnostics", "methods"]
    result = reportgen.analyze({"x": "x", "y": "y", "sections": sections} | keys, data)
    text = transcript(result, has_numbers=False)
    assert re.sub(r"0\.9{12,}\d*", "1.000", text) == text_snapshot  # the last bit of an exact fit's r varies
    assert phrase in page_text(result)
    assert not LEAKS.findall(page_text(result))
