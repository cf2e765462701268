"""WeasyPrint: charts that reach a PDF after its pages are laid out, and where lines break."""

import pypdfium2
import pytest
from nightly import command, lab

import reportgen
from reportgen import ReportError


def test_the_pdf_has_its_charts_however_many_processes_build_it(tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    config = lab(tmp_path, "text: {introduction: 'With $a^2$.'}")
    built = set()
    for jobs in "123":
        assert command(str(config), "-f", "html,pdf", "-j", jobs, "-o", str(tmp_path / jobs)).returncode == 0
        built.add((tmp_path / jobs / "lab.pdf").read_bytes())
    (content,) = built
    words = " ".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(content)).split()
    assert {"8", "10", "12"} <= set(words)  # the ticks of y


def test_a_chart_that_cannot_be_drawn_stops_the_pdf(tmp_path, monkeypatch):
    def fail(*_):
        raise ReportError("no ink")

    monkeypatch.setattr("reportgen.figures.images.chart_drawings", fail)
    with pytest.raises(ReportError, match="no ink"):
        reportgen.run(lab(tmp_path), formats="pdf")
    assert not (tmp_path / "output/lab.pdf").exists()


def test_a_line_that_is_just_full_is_not_broken_after_its_first_word(tmp_path):
    lines = (f"Start {'word ' * 15}{tail}{'i' * count} *p* and more." for count in range(30) for tail in "ar")
    keys = {"x": "x", "y": "y", "sections": "brief", "text": {"introduction": "\n\n".join(lines)}}
    path = reportgen.analyze(keys, {"x": [1, 2, 3, 4], "y": [2, 4, 7, 8]}).save(tmp_path / "lines.pdf")
    text = "\n".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path.read_bytes()))
    assert text.count("Start word") == 60


def test_a_long_name_does_not_push_a_table_off_the_page(tmp_path):
    name = "20270102_Batch42_Plate07_H12_reinjection_02_" * 2
    keys = {"x": "x", "y": "y", "calibration": {"unknowns": [{"name": name, "readings": [5, 5.2], "dilution": 2}]}}
    path = reportgen.analyze(keys, {"x": [1, 2, 3, 4], "y": [2, 4, 7, 8]}).save(tmp_path / "long.pdf")
    for page in pypdfium2.PdfDocument(path.read_bytes()):
        text = page.get_textpage()
        assert max(text.get_rect(at)[2] for at in range(text.count_rects())) < page.get_width() - 60
