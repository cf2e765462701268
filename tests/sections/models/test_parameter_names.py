"""What a model's parameters are called, how its equation is set, and which of its numbers lead."""

import numpy as np
import pandas as pd
import pytest
from printed import assert_close, report
from statsmodels.formula.api import ols, wls

import reportgen
from reportgen.document.inline import plain
from reportgen.document.nodes import Answer, Equation, Table

NOISE = np.random.default_rng(1).normal(size=96)
DATA = pd.DataFrame({"dose": np.tile(np.geomspace(0.1, 100, 8), 12), "site": np.repeat(np.arange(1, 13), 8)})
DATA["site"], DATA["side"] = "S" + DATA.site.astype(str), np.repeat(["left", "right"], 48)
DATA["falling"] = 100 / (1 + DATA.dose / 4) + NOISE
DATA["rising"] = 100 - DATA.falling
DATA["mixed"] = DATA.falling.where(DATA.side == "left", DATA.rising)
DATA["linear"] = 0.5 * DATA.dose + 9 * (DATA.site == "S10") + NOISE
DATA["straight"] = 3 + 0.5 * DATA.dose + 0.3 * (DATA.side == "left") + NOISE


def analyze(**config):
    return reportgen.analyze({"x": "dose", "sections": "brief", **config}, DATA)


def blocks(result, kind):
    return [block for block in result._printable.document().blocks() if isinstance(block, kind)]


def table(result, name):
    return next(each for each in blocks(result, Table) if each.name == name)


def answer(result):
    return [plain(text) for text, _ in blocks(result, Answer)[0].results]


@pytest.mark.parametrize(
    ("config", "name"),
    [
        ({"y": "falling"}, "IC₅₀"),
        ({"y": "rising"}, "EC₅₀"),
        ({"y": "falling", "group": "side"}, "IC₅₀"),
        ({"y": "mixed", "group": "side"}, "EC₅₀"),
        ({"y": "falling", "parameters": {"ec50": "Half dose"}}, "Half dose"),
    ],
)
def test_a_dose_response_leads_with_its_midpoint(config, name):
    result = analyze(model="logistic4", **config)
    assert (table(result, "answers").header[1] if "group" in config else answer(result)[0]).startswith(name)
    assert f"({name}/dose)" in plain(blocks(result, Equation)[0].line)
    assert {cell.key for row in table(result, "parameters").rows for cell in row if cell == name} == {"ec50"}


def test_an_equation_has_a_fraction_an_exponent_and_its_fixed_values():
    (equation,) = blocks(analyze(y="falling", model={"type": "logistic4", "fixed": {"bottom": 0}}), Equation)
    (fraction,) = (part for part in equation.parts if isinstance(part, tuple))
    assert list(map(plain, fraction)) == ["Top − Bottom", "1 + (IC₅₀/dose)^(Hill slope)"]
    assert equation.line.endswith("Bottom = 0")


def test_a_compared_model_takes_the_labels_too():
    compare = [{"name": "Skewed", "model": "logistic5"}]
    result = analyze(y="falling", model="logistic4", compare=compare, parameters={"asymmetry": "Skew"})
    names = [row[1] for row in table(result, "comparison-estimates").rows]
    assert names == ["Bottom", "Top", "IC₅₀", "Hill slope", "Skew"]


@pytest.mark.parametrize(("sections", "is_tested"), [("standard", False), ("full", True)])
def test_a_curves_parameters_are_tested_against_zero_only_if_asked(sections, is_tested):
    header = table(analyze(y="falling", model="logistic4", sections=sections), "parameters").header
    assert ("p" in map(plain, header)) == is_tested


def test_many_coefficients_sort_naturally():
    result, fit = analyze(x=["dose", "site"], y="linear", contrasts=[]), ols("linear ~ dose + site", DATA).fit()
    rows = table(result, "parameters").rows[2:]
    assert [(row[0], row[0].key) for row in rows] == [(f"site S{at}", f"site[S{at}]") for at in range(2, 13)]
    assert_close([row[1].value for row in rows], [fit.params[f"site[T.S{at}]"] for at in range(2, 13)])
    assert str(result).startswith("Coefficient of dose")


def test_error_bars_are_judged_by_chi_square():
    config = {"x": "dose", "y": "straight", "columns": {"straight": {"uncertainty": 0.8}}}
    line, parallel, separate = (
        wls(f"straight ~ {terms}", DATA, weights=np.full(96, 0.8**-2)).fit()
        for terms in ("dose", "dose + side", "dose * side")
    )
    page = report(DATA, **config)
    page.says("χ² = # on # degrees of freedom.", line.ssr, 94)
    page.says("(χ²/df = #;", line.ssr / 94)
    grouped = report(DATA, group="side", **config)
    falls = [parallel.ssr - separate.ssr, line.ssr - parallel.ssr]
    assert_close([row[1].value for row in grouped.tables["groups"]], falls)
    assert "∞" not in grouped.text and "R²" not in grouped.text
