"""The user's own words, and the sentences that reportgen offers to paste."""

import re
from html import unescape

import pytest
from PIL import Image

import reportgen

DATA = {
    "x": [1, 2, 3, 4, 5, 6, 7, 8, 9, 10],
    "y": [2.3, 3.8, 6.4, 7.7, 10.1, 12.5, 13.6, 16.2, 18.1, 19.7],
    "g": list("ababababab"),
}


@pytest.fixture
def page(tmp_path):
    def build(**keys):
        config = {"x": "x", "y": "y", "sections": ["methods"]} | keys
        return reportgen.analyze(config, DATA).save(tmp_path / "page.html").read_text("utf-8").partition("<main")[2]

    return build


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", "", html)).split())


def test_values_are_rounded_as_in_the_tables(page):
    html = page(sections=["parameters"], text={"discussion": "[{slope}|{slope.se}|{slope.lower}|{f}|{r_squared}|{s}]"})
    values = re.search(r"\[(.*\|.*)\]", html)[1].split("|")
    assert values[:2] == ["1.975", "0.036"]
    assert set(values) <= set(map(words, re.findall(r"<td.*?</td>", html)))


@pytest.mark.parametrize("text", ["<b>a</b> <script>b</script>", "{{ 7*7 }}", "$5 and $10", "{1, 2}", "=1+1 中文"])
def test_text_stays_text(page, text):
    assert text in words(page(text={"introduction": text}))


def test_braces_in_formulas_and_code_are_not_values(page):
    html = page(text={"introduction": r"$x_{slope}$ `{slope}` \{slope}"})
    assert 'alt="x_{slope}"' in html
    assert words(html).count("{slope}") == 2


def test_passages_come_in_their_places(page):
    html = page(
        sections=["parameters"], text=dict.fromkeys(["conclusion", "discussion", "method", "introduction"], "a")
    )
    order = re.findall(r'<section[^>]* id="(\w+)"', html)
    assert order == ["introduction", "method", "parameters", "discussion", "conclusion"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{slop}", 'Did you mean "slope"'),
        (r"$\input{x}$", r"\input is outside"),
        ("$x^2^3$", "two superscripts"),
        (r"$\left( x$", r"\right is missing"),
        (r"$\frac{a}$", r"\frac needs something"),
        (r"$\quad$", "empty"),
        ("$a}$", "closes nothing"),
        ("$5%$ b", "for per cent"),
        (r"$\text{\alpha}$", "plain words"),
        ("$中$", "outside the $ signs"),
        ("$" + "{" * 9 + "x" + "}" * 9 + "$", "limit of 8"),
        ("$" + "x" * 1001 + "$", "limit of 1,000"),
        ("- - - - - deep", "limit of 4"),
        ("![a](absent.png)", "absent.png"),
        ("![a](https://example.org/a.png)", "not a local file"),
    ],
    ids=lambda each: each[:20],
)
def test_a_fault_gives_its_file_and_line(tmp_path, text, message):
    (tmp_path / "intro.md").write_text(f"First.\n\nSecond $a +\nb$\n{text}\n", "utf-8")
    (tmp_path / "lab.yaml").write_text("x: x\ny: y\ntext: {introduction: intro.md}\n")
    with pytest.raises(reportgen.ReportError, match=rf"intro\.md, line 5: .*{re.escape(message)}"):
        reportgen.analyze(tmp_path / "lab.yaml", DATA)


def test_an_image_is_found_beside_its_text(tmp_path):
    (tmp_path / "notes").mkdir()
    Image.new("RGB", (8, 8)).save(tmp_path / "notes" / "the rig.png")
    (tmp_path / "notes" / "method.md").write_text("![The rig, for {n} rows](<the rig.png>)")
    (tmp_path / "lab.yaml").write_text("x: x\ny: y\nsections: [methods]\ntext: {method: notes/method.md}\n")
    html = reportgen.analyze(tmp_path / "lab.yaml", DATA).save(tmp_path / "lab.html").read_text("utf-8")
    assert "data:image/png" in html
    assert "Figure 1. The rig, for 10 rows" in words(html)


@pytest.mark.parametrize(
    ("keys", "said", "unsaid"),
    [
        ({}, "least squares (n = 10),", "Durbin"),
        ({"order": "x"}, "Durbin–Watson", "weighted"),
        ({"weights": "1/x"}, "weighted least squares", "equal variance"),
        ({"standard_errors": "hc3"}, "HC3 standard errors", "equal variance"),
        ({"standard_errors": "hac"}, "Newey–West (Bartlett weights, lag 2)", "independent"),
        ({"columns": {"y": {"uncertainty": 0.3}}}, "use the normal distribution", "Student"),
        ({"columns": {"x": {"uncertainty": 0.1}, "y": {"uncertainty": 0.3}}}, "York’s method", "negligible"),
        ({"model": {"intercept": False}}, "uncentred R²", "intercept ="),
        ({"model": {"degree": 2}}, "gave these coefficients", "slope"),
        ({"model": "power"}, "nonlinear least squares", "ordinary"),
        ({"where": "x < 5"}, "Only points with x < 5 were fitted", "Shapiro"),
        ({"group": "g"}, "Student’s t. The groups, by g, were fitted separately.", "Shapiro"),
        ({"x": ["x", "g"]}, "levels of g measured from a", "slope"),
        ({"y": "2*x"}, "Slope = 2 and Intercept = 0 (n = 10)", "±"),
        ({"confidence": 0.9}, "90% CI", "95%"),
        (
            {"calibration": {"unknowns": [{"name": "U", "readings": [40]}]}, "sections": "full"},
            "(above the range)",
            "Fieller",
        ),
    ],
)
def test_the_methods_are_true_to_the_options(page, keys, said, unsaid):
    text = words(page(**keys).partition('id="methods"')[2]).partition("SHA-256")[0]
    assert said in text
    assert unsaid not in text


@pytest.mark.parametrize("x", ["x", "x + 1e6", "-x/1e9"])
def test_worked_sums_can_be_redone_from_their_printed_numbers(page, x):
    checked = 0
    for formula in map(unescape, re.findall(r'alt="([^"]*)"', page(x=x, sections=["worked"]))):
        formula = re.sub(r" \\times 10\^\{(-?\d+)\}", r"e\1", formula).replace(r"\times", "*").replace("^2", "**2")
        formula = re.sub(r"(\d) \\sqrt", r"\1 * \\sqrt", formula)
        formula = re.sub(r"\\sqrt\{([^{}]*)\}", r"(\1)**.5", formula)
        formula = re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1)/(\2))", formula)
        sides = re.split(r"=|,|\\leq", formula)
        for left, right in zip(sides, sides[1:]):  # noqa: RUF007
            if re.fullmatch(r"[-+*/().\de ]+", left + right):
                assert eval(left) == pytest.approx(float(right), rel=1e-3), formula
                checked += 1
    assert checked >= 12
