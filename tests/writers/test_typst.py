"""The PDF through Typst: asked for, or taking over where Pango does not load."""

import io
import os
import re
from datetime import UTC, datetime
from functools import cache
from typing import get_args

import pypdfium2
import pytest
from checkout import ROOT
from effort import some
from nightly import command, data, grouped, lab, snapshot, write
from PIL import Image

import reportgen
from reportgen import ReportError
from reportgen.build import Printable
from reportgen.document import nodes
from reportgen.document.inline import bold, italic, link, styled
from reportgen.document.rounding import as_given
from reportgen.figures import Artwork
from reportgen.writers import Theme, assets, typst_engine
from reportgen.writers import pdf as pdf_writer

TYPST = "output: {typesetter: typst, formats: [pdf]}\n"
HOSTILE = [
    '#read("/etc/passwd")',
    "$x^2$",
    "@ref",
    "<label>",
    "// gone",
    "/* gone */",
    "*a* _b_ `c`",
    "] #panic() [",
    "--",
]
SVG = '<svg xmlns="http://www.w3.org/2000/svg" {}>{}</svg>'


def texts(pdf):
    return [" ".join(page.get_textpage().get_text_range().split()) for page in pypdfium2.PdfDocument(pdf)]


def is_by_typst(path):
    return pypdfium2.PdfDocument(path.read_bytes()).get_metadata_dict()["Creator"].startswith("Typst")


def built(folder, more="", table=None):
    (path,) = reportgen.run(lab(folder, more + ("" if "output:" in more else TYPST), table)).paths
    return path.read_bytes()


def typeset(*blocks, title="Title"):
    class Page(Printable):
        name, theme, language = "page", Theme(typesetter="typst"), nodes.Language()

        def _compose(self):
            return nodes.Document(title, [title], datetime.now(UTC), [nodes.Section("a", title, list(blocks))])

    return Page().files(["pdf"])["page.pdf"]


def right_edge(pdf):
    page = pypdfium2.PdfDocument(pdf)[0].get_textpage()
    return max(page.get_charbox(at)[2] for at in range(page.count_chars()))


@pytest.fixture
def no_pango(tmp_path):
    """The environment of a command in which WeasyPrint fails to load, and leaves a file if it is tried."""
    write(
        tmp_path / "hidden/weasyprint.py", "open(__file__ + '.tried', 'w')\nprint('noise')\nraise OSError('no Pango')"
    )
    return {"PYTHONPATH": os.pathsep.join([str(tmp_path / "hidden"), str(ROOT)])}


@pytest.mark.parametrize("jobs", some(["1", "2"], ["2"]))
def test_without_pango_typst_takes_over_in_a_report_and_a_batch(tmp_path, no_pango, jobs):
    for name, more in (("one", ""), ("many", "by: g\n")):
        done = command(lab(tmp_path, more, grouped("ab"), name), "-f", "pdf", "-j", jobs, env=no_pango)
        assert (done.returncode, "noise" in done.stdout) == (0, False), done.stderr
    assert list(map(is_by_typst, (tmp_path / "output").rglob("*.pdf"))) == [True] * 4


def test_without_pango_typst_takes_over_in_python(tmp_path, monkeypatch):
    monkeypatch.setattr(pdf_writer, "load", cache(lambda: None))
    assert is_by_typst(reportgen.analyze(lab(tmp_path)).save(tmp_path / "saved.pdf"))


@pytest.mark.parametrize(
    ("key", "value", "more"), [("css", "a.css", ""), ("template", "a.j2", "by: g\n"), ("typesetter", "weasyprint", "")]
)
def test_what_needs_weasyprint_is_refused_without_pango(tmp_path, no_pango, key, value, more):
    write(tmp_path / value, "p {}")
    done = command(lab(tmp_path, f"{more}output: {{{key}: {value}}}", grouped("ab")), env=no_pango)
    assert (done.returncode, done.stdout, done.stderr.count("needs the Pango library")) == (2, "", 1)
    assert f'remove "output.{key}"' in done.stderr
    assert not list(tmp_path.rglob("*.pdf"))


@pytest.mark.parametrize("key", ["css", "template"])
def test_typst_is_refused_with_a_style_sheet_or_template(tmp_path, key):
    with pytest.raises(ReportError, match=f'line 5.*Typst cannot use "{key}"'):
        built(tmp_path, f"output: {{typesetter: typst, {key}: own}}")


def test_asked_for_it_needs_no_weasyprint_and_gives_the_same_bytes(tmp_path, no_pango):
    configs = [lab(tmp_path, TYPST + more, grouped("ab"), name) for name, more in (("one", ""), ("many", "by: g"))]
    for jobs, chosen in (("1", configs), ("2", configs), ("3", configs[:1])):
        done = command(*chosen, "-j", jobs, "-o", tmp_path / jobs, env=no_pango | {"SOURCE_DATE_EPOCH": "86400"})
        assert done.returncode == 0, done.stderr
    assert snapshot(tmp_path / "1") == snapshot(tmp_path / "2")
    assert (tmp_path / "3/one.pdf").read_bytes() == (tmp_path / "1/one.pdf").read_bytes()
    assert b"D:19700102" in (tmp_path / "1/index.pdf").read_bytes()
    assert not list(tmp_path.rglob("*.tried"))


def test_it_is_tagged_and_named_and_has_its_pages_furniture(tmp_path):
    more = "title: Federn\nauthor: Ann\nlanguage: de\noutput: {typesetter: typst, formats: [pdf], paper: letter}"
    content = built(tmp_path, more)
    pdf, pages = pypdfium2.PdfDocument(content), texts(content)
    assert [pdf.get_metadata_dict()[key] for key in ("Title", "Author")] == ["Federn", "Ann"]
    assert (pdf.is_tagged(), pdf[0].get_size()) == (True, (612, 792))
    assert all(re.search(each, content) for each in (rb"/Lang ?\(de\)", rb"/Alt ?[(<]", rb"/S ?/TH"))
    assert [" ".join(each.get_title().split()) for each in pdf.get_toc()][:2] == ["Federn", "1 Schätzwerte"]
    assert f"Seite 1 von {len(pages)}" in pages[0]
    assert {"8", "10", "12"} <= set(pages[0].split())  # the ticks of y


def test_every_block_is_set_and_its_text_stays_text():
    for text in HOSTILE:
        blocks = [
            *(nodes.Paragraph(text, role) for role in ("body", "note", "quote", "heading")),
            nodes.Paragraph(" ".join([bold(text), italic(text), link(text, "a.pdf"), styled("sub", text)])),
            nodes.Formula("a^2"),
            nodes.Equation(text, [(text, text)]),
            nodes.Code(text),
            nodes.Code(text, is_for_screen=True),
            nodes.Bullets([[nodes.Paragraph(text)]], 3),
            nodes.Answer([(text, text)], text),
            nodes.Verdicts([nodes.Finding("ok", text, text, text)]),
            nodes.Status("fail", text),
            nodes.Table("t", text, [text], [[text]], text),
            nodes.Figure("f", text, nodes.Picture(SVG.format('width="9" height="9"', "").encode(), "svg")),
        ]
        assert set(map(type, blocks)) == set(get_args(nodes.Block))
        (page,) = texts(typeset(*blocks, title=text))
        assert page.count(text) == 26, text


def test_a_long_table_repeats_its_header_and_lines_up_its_decimals():
    rows = [[f"r{at}", as_given(value)] for at, value in enumerate([1.5, 22.125, 333.25] * 30)]
    content = typeset(nodes.Table("t", "Caption", ["Name", "Value"], rows), title="Running")
    assert [("Name Value" in page, "Running" in page) for page in texts(content)] == [(True, True)] * 2
    page = pypdfium2.PdfDocument(content)[1].get_textpage()
    marks = [page.get_charbox(at)[0] for at in range(page.count_chars()) if page.get_text_range(at, 1) == "."]
    assert len(marks) > 20
    assert max(marks) - min(marks) < 0.5


def test_no_line_breaks_between_a_symbol_and_its_relation():
    words = f"at {italic('p')} < 0.01 " * 12
    content = typeset(*(nodes.Paragraph("i " * at + words) for at in range(12)))
    text = pypdfium2.PdfDocument(content)[0].get_textpage().get_text_range()
    assert text.count("p < 0.01") == 12 * 12


def test_nothing_runs_off_the_page():
    word, essay = "m" * 300, "many words " * 2000 + "end"
    wide = nodes.Paragraph(word), nodes.Code(word), nodes.Table("t", "", [word, "b"], [["a", word]])
    assert right_edge(typeset(*wide, title=word)) < 595.3 - 62
    page = pypdfium2.PdfDocument(typeset(nodes.Formula("a + " * 80 + "a")))[0]
    assert max(each.get_bounds()[2] for each in page.get_objects(max_depth=1)) < 595.3 - 62
    for tall in (nodes.Table("t", "", ["a"], [[essay]]), nodes.Answer([("a", essay)])):
        pages = texts(typeset(tall))
        assert len(pages) > 2
        assert "end" in pages[-1]


def test_no_word_is_hyphenated_since_it_may_be_a_samples_name(tmp_path):
    pages = texts(
        built(tmp_path, f"language: de\ntext: {{introduction: {'Geschwindigkeitsbegrenzungsschild ' * 20}}}\n")
    )
    assert " ".join(pages).count("Geschwindigkeitsbegrenzungsschild") == 20


@pytest.mark.parametrize("letters", ["Привет", "中文", "\U00013000"])
def test_letters_that_our_font_lacks_leave_ink(letters):
    def ink(text):
        return pypdfium2.PdfDocument(typeset(nodes.Paragraph(text)))[0].render().to_pil().crop((0, 100, 595, 700))

    assert ink(letters) != ink("")
    assert letters != "Привет" or letters in texts(typeset(nodes.Paragraph(letters)))[0]


@pytest.mark.parametrize("kind", ["pdf", "docx"])
@pytest.mark.parametrize("address", ["secret.png", "../secret.png", "{}/secret.png", "file://{}/secret.png"])
def test_an_svg_cannot_pull_in_a_file(tmp_path, monkeypatch, address, kind):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (9, 9), "red").save("secret.png")
    size = 'width="9" height="9"'
    write(tmp_path / "logo.svg", SVG.format(size, f'<image {size} href="{address.format(tmp_path.as_posix())}"/>'))
    with pytest.raises(ReportError, match="An SVG image cannot be drawn"):
        built(tmp_path, f"output: {{typesetter: typst, formats: [{kind}], logo: logo.svg}}")


def test_a_photograph_and_a_logo_are_shown(tmp_path):
    Image.new("RGB", (2000, 400), "teal").save(tmp_path / "rig.jpg")
    Image.new("RGB", (30, 30), "red").save(tmp_path / "logo.png")
    more = "text: {introduction: '![Rig](rig.jpg)'}\noutput: {typesetter: typst, formats: [pdf], logo: logo.png}"
    pdf = pypdfium2.PdfDocument(built(tmp_path, more))
    images = [each for page in pdf for each in page.get_objects() if isinstance(each, pypdfium2.PdfImage)]
    assert [each.get_px_size() for each in images] == [(30, 30), (2000, 400)]


@pytest.mark.parametrize(("size", "pixels"), [('width="96" height="48"', 288), ('viewBox="0 0 96 48"', 2100)])
def test_an_svg_becomes_pixels_at_its_own_size_or_the_pages(size, pixels):
    svg = SVG.format(size, '<rect width="96" height="48" fill="red"/>')
    image = Image.open(io.BytesIO(assets.rasterized(nodes.Picture(svg.encode(), "svg")).content))
    assert (image.size, image.getpixel((9, 9))) == ((pixels, pixels // 2), (255, 0, 0, 255))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_an_svgs_letters_do_not_depend_on_its_encoding(encoding):
    svg = SVG.format('width="200" height="40"', '<text y="20">Größe – µm</text>')
    found, expected = (assets.rasterized(nodes.Picture(svg.encode(each), "svg")) for each in (encoding, "utf-8"))
    assert found == expected


def test_its_own_pdf_is_replaced_without_a_manifest_and_no_other(tmp_path):
    ours = built(tmp_path)
    path, saved = tmp_path / "output/lab.pdf", io.BytesIO()
    pypdfium2.PdfDocument(ours).save(saved, flags=pypdfium2.raw.FPDF_INCREMENTAL)
    (tmp_path / "output/.lab.reportgen").unlink()
    for other in (saved.getvalue(), typst_engine.typeset("My thesis", None)):
        path.write_bytes(other)
        with pytest.raises(ReportError, match="not as reportgen wrote it"):
            built(tmp_path, table=data(3))
    path.write_bytes(ours)
    assert built(tmp_path, table=data(3)) != ours


def test_a_fork_is_refused_rather_than_left_to_hang(monkeypatch):
    typst_engine.typeset("", None)
    monkeypatch.setattr(os, "getpid", lambda: -1)
    with pytest.raises(ReportError, match="spawn"):
        typst_engine.typeset("", None)


def test_lettering_is_known_without_a_manifest_whichever_typesetter_drew_it(tmp_path):
    path = tmp_path / "output/lab-tex/lettering.pdf"
    write(path, "").write_bytes(pdf_writer.to_pdf("<p>Да</p>", Artwork))
    for title in ("Привет", "Пока"):
        reportgen.run(lab(tmp_path, f"title: {title}"), formats="tex")
        assert texts(path.read_bytes()) == [title]
        (tmp_path / "output/.lab.reportgen").unlink()


@pytest.mark.parametrize(("title", "looks_further"), [("Plain", False), ("質量", True)])
def test_the_machines_fonts_are_sought_only_for_letters_that_ours_lacks(tmp_path, monkeypatch, title, looks_further):
    asked, compiler = [], typst_engine._compiler
    monkeypatch.setattr(typst_engine, "_compiler", lambda further: asked.append(further) or compiler(further))
    keys = {"x": "x", "y": "y", "title": title, "output": {"typesetter": "typst"}}
    reportgen.analyze(keys, {"x": [1, 2, 3, 4], "y": [2, 4, 7, 8]}).save(tmp_path / "fonts.pdf")
    assert asked == [looks_further]
