"""Ticks, text widths, and charts that reach a PDF after its pages are laid out."""

import numpy as np
import pypdfium2
import pytest
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from nightly import command, lab

import reportgen
from reportgen import ReportError, figures
from reportgen.document.charts import Axis
from reportgen.figures.lettering import REGULAR, width_of
from reportgen.figures.scales import Scale
from reportgen.running.execution.workers import Worker

POWERS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")


@pytest.mark.parametrize("kind", ["linear", "count"])
def test_a_tick_stands_where_its_label_says(kind):
    rng = np.random.default_rng(0)
    for _ in range(500):
        width = 10 ** rng.uniform(-14 if kind == "linear" else 0.5, 14)
        start = width * rng.choice([-1, 0, 1]) * 10 ** rng.uniform(-1, 5)
        scale = Scale(Axis(scale=kind), np.array([start, start + width]))
        ticks = scale.ticks(rng.uniform(60, 400), bool(rng.integers(2)))
        unit = 10.0 ** int(scale.label.removeprefix("×10").translate(POWERS) or 0)
        assert len(ticks) >= 2
        for at, text in ticks:
            assert scale.low <= at <= scale.high
            assert float(text.replace("−", "-").replace(",", "")) * unit == pytest.approx(at, abs=1e-6 * width)
            assert kind == "linear" or at == round(at)


def test_text_is_as_wide_as_matplotlib_sets_it():
    text, font = "Mass (µg) −0.25", FontProperties(fname=REGULAR, size=8.5)
    assert width_of(text, 8.5) == pytest.approx(text_to_path.get_text_width_height_descent(text, font, False)[0], 0.02)
    assert width_of("質量", 10) == 20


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

    monkeypatch.setattr(figures, "artwork", fail)
    with pytest.raises(ReportError, match="no ink"):
        reportgen.run(lab(tmp_path), formats="pdf")
    assert not (tmp_path / "output/lab.pdf").exists()


def test_a_worker_that_fails_before_its_late_argument_takes_the_next_task():
    worker = Worker(False)
    try:
        with pytest.raises(TypeError):
            worker.call_early(pow, 2, lambda: 3)
        assert worker.call(pow, 2, 3) == 8
    finally:
        worker.stop()
