"""A user's template, style sheet, logo and paper."""

import re
import subprocess
import sys

import docx
import pypdfium2
import pytest
from checkout import ROOT
from PIL import Image

import reportgen
from reportgen.writers import sandbox as bounded

EXTENDS = '{% extends "base.html.j2" %}\n'


@pytest.fixture
def config(tmp_path):
    def write(output, template=""):
        (tmp_path / "own").mkdir(exist_ok=True)
        (tmp_path / "own" / "report.html.j2").write_text(EXTENDS + template)
        (tmp_path / "data.csv").write_text("x,y\n1,2.1\n2,3.9\n3,6.2\n4,7.8\n")
        (tmp_path / "lab.yaml").write_text(
            f"title: '<i>{{{{ 7*7 }}}}'\ndata: data.csv\nx: x\ny: y\nsections: [parameters]\noutput: {{{output}}}\n"
        )
        return tmp_path / "lab.yaml"

    return write


def test_a_template_overrides_one_block(config):
    template = "{% block footer %}<p>{{ document.title }}|{{ values.slope }}|{{ results.fit.n }}</p>{% endblock %}"
    (path,) = reportgen.run(config("template: own", template), formats="html").paths
    html = path.read_text("utf-8")
    assert "<p>&lt;i&gt;{{ 7*7 }}|1.940|4</p>" in html
    assert "Estimates" in html


@pytest.mark.parametrize("fault", ["{{ nothing }}", "{% if %}", "{{ 1 / 0 }}", '{% include "absent.j2" %}'])
def test_a_fault_gives_the_templates_file_and_line(config, fault):
    path = config("template: own", f"{{% block footer %}}\n{fault}\n{{% endblock %}}")
    with pytest.raises(reportgen.ReportError, match=r"report\.html\.j2, line 3"):
        reportgen.run(path, formats="html")


def test_a_templates_fault_ends_with_status_2(config):
    path = config("template: own, formats: [html]", "{% block footer %}{{ nothing }}{% endblock %}")
    done = subprocess.run([sys.executable, "-m", "reportgen", "run", path], capture_output=True, text=True)
    assert done.returncode == 2
    assert "Traceback" not in done.stderr


def test_css_logo_and_paper_reach_their_formats(config, tmp_path):
    (tmp_path / "lab.css").write_text('h1::after { content: " of our lab" }')
    Image.new("RGB", (900, 30), "teal").save(tmp_path / "logo.png")
    reportgen.run(config("css: lab.css, logo: logo.png, paper: letter"), formats="pdf,docx,tex")
    with pypdfium2.PdfDocument(tmp_path / "output" / "lab.pdf") as pdf:
        assert pdf[0].get_size() == (612, 792)
        assert "of our lab" in " ".join(pdf[0].get_textpage().get_text_range().split())
        assert any(isinstance(each, pypdfium2.PdfImage) for each in pdf[0].get_objects())
    word = docx.Document(tmp_path / "output" / "lab.docx")
    (logo,) = word.inline_shapes
    assert logo.width < word.sections[0].page_width == 612 * 12700
    tex = (tmp_path / "output" / "lab.tex").read_text("utf-8")
    assert "letterpaper" in tex
    assert "lab-tex/logo.png" in tex


def test_every_block_is_documented():
    blocks = re.findall(r"{% block (\w+)", (ROOT / "templates" / "base.html.j2").read_text("utf-8"))
    manual = (ROOT / "docs" / "write-up.md").read_text("utf-8")
    assert blocks
    assert [name for name in blocks if f"| `{name}` |" not in manual] == []


@pytest.mark.parametrize(
    "endless",
    [
        "{% for a in range(99999) %}{% for b in 'x' * 99999 %}{% endfor %}{% endfor %}",
        "{% set items = [1] %}{% for each in items if items.append(1) %}{% endfor %}",
        "{% macro twice(n) %}{{ twice(n - 1) ~ twice(n - 1) if n }}{% endmacro %}{{ twice(60) }}",
        "{{ 9 ** (9 ** 99) }}",
    ],
)
def test_a_template_that_would_never_end_is_stopped(config, monkeypatch, endless):
    monkeypatch.setattr(bounded, "MAX_STEPS", 20_000)
    with pytest.raises(reportgen.ReportError, match=r"report\.html\.j2, line 2: .*(did not end|too large)"):
        reportgen.run(config("template: own", f"{{% block footer %}}{endless}{{% endblock %}}"), formats="html")


def test_a_template_of_slow_steps_is_stopped_by_the_clock(config, monkeypatch):
    monkeypatch.setattr(bounded, "MAX_SECONDS", -1)
    with pytest.raises(reportgen.ReportError, match="did not end"):
        reportgen.run(config("template: own"), formats="html")


def test_loops_keep_their_features(config):
    loop = "{% for each in 'abc' %}{{ each }}{{ loop.revindex ** 2 }}{{ '!' if loop.last }}{% endfor %}"
    (page,) = reportgen.run(
        config("template: own", f"{{% block footer %}}{loop}{{% endblock %}}"), formats="html"
    ).paths
    assert "a9b4c1!" in page.read_text("utf-8")
