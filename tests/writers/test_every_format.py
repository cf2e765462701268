"""Every model goes through every section and every format."""

import io
import json
import re
import zipfile

import pypdfium2
import pytest
from effort import some
from specimens import SPECIMENS
from transcript import LEAKS, page_text

import reportgen

FORMATS = ["html", "pdf", "json", "docx", "tex", "csv", "figures"]


def pdf_text(content):
    return [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(content)]


def visible(html):
    return " ".join(re.sub(r"(?s)<style>.*?</style>|<[^>]+>", "", html.replace("</t", " </t")).split())


def page_of(name, **keys):
    config, data = SPECIMENS[name]
    return page_text(reportgen.analyze(config | keys, data))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", some(SPECIMENS, ["shared"]))
def test_every_model_prints_in_every_format(name, tmp_path):
    config, data = SPECIMENS[name]
    result = reportgen.analyze(config | {"sections": "full"}, data)
    files = result._printable.files(FORMATS)
    results = json.loads(files["report.json"], parse_constant=pytest.fail)
    assert results == result.to_dict()

    html, pages = visible(files["report.html"].decode()), pdf_text(files["report.pdf"])
    word = zipfile.ZipFile(io.BytesIO(files["report.docx"])).read("word/document.xml").decode()
    for text in (html, " ".join(pages), visible(word)):
        assert not LEAKS.search(text), LEAKS.search(text)
        assert "Statistical methods" in text
    assert f"page {len(pages)} of {len(pages)}" in pages[-1]
    tex = files["report.tex"].partition(b"\\begin{document}")[2]
    figures = len(re.findall(r"Figure \d+\.", html))
    assert figures == sum(each.endswith(".svg") for each in files) == tex.count(b"\\includegraphics")
    whole = results.get("groups", results)
    fits = [whole] if "fit" in whole else whole["fits"]
    assert files["report-csv/residuals.csv"].count(b"\n") - 1 == sum(each["fit"]["n"] for each in fits)


@pytest.mark.parametrize(
    ("name", "said", "unsaid"),
    [
        ("line", "y rises with x, with a slope of 1.987 m/s", "y falls"),
        ("falling", "y falls as x rises, with a slope of −2.013", "y rises"),
        ("unrelated", "do not show that y rises or falls", "with a slope of"),
        ("exact", "lie exactly on the fit", "(95% interval"),
        ("constant", "no variation to explain", "accounts for"),
        ("three-rows", "too few points for most of them", "No check raises a concern."),
        ("lone-point", "One point alone sets part of the fit: line 11", "No check raises"),
        ("through-zero", "held at zero, which the data reject", "accounts for 9"),
        ("log-log", "gives a median, not a mean", "Pearson’s correlation of y"),
        ("gaussian", "The fitted peak has a maximum of ", "Correlation"),
        ("dates", "days from 2024-01-01", "1 day of"),
        ("weighted", "weighted least squares", "ordinary least squares"),
        ("robust", "HC3", "the same test as the slope’s"),
        ("error-bars", "they are too small", "No check raises"),
        ("calibration", "30 of the 36 standards read back within", "PASS"),
    ],
)
def test_sentences_follow_the_data(name, said, unsaid):
    page = page_of(name)
    assert said in page
    assert unsaid not in page


def test_sections_and_panels_can_be_chosen(tmp_path):
    config, data = SPECIMENS["centred"]
    keys = {"sections": ["diagnostics", "worked"], "diagnostics": {"panels": [2, 5]}}
    page = visible(reportgen.analyze(config | keys, data).save(tmp_path / "r.html").read_text("utf-8"))
    assert all(each in page for each in ("(a) Normal Q–Q", "(b) Residuals and leverage", "The calculation, worked"))
    assert not any(each in page for each in ("Scale–location", "Estimates", "is fitted to"))


def test_the_printed_equation_reproduces_the_fit_when_terms_nearly_cancel():
    page = page_of("offset").replace("−", "-")
    intercept, slope = map(float, re.search(r"y = (\S+) \+ (\S+) ·", page).groups())
    data = SPECIMENS["offset"][1]
    assert intercept + slope * data["x"].mean() == pytest.approx(data["y"].mean(), abs=0.1)
