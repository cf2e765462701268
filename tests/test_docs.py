"""The manual's links lead somewhere, and the gallery shows the examples as they are."""

import re
from pathlib import Path

import pytest
import yaml

from reportgen.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_pictures_exist(page):
    text = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    for path, anchor in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]*)#?([^)"]*)', text):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)


def test_the_gallery_has_the_examples_configs():
    shown = re.findall(r"(?s)Example `(\S+)`:\s+```yaml(.*?)```", (ROOT / "docs" / "gallery.md").read_text("utf-8"))
    assert len(shown) > 5
    for name, text in shown:
        config = yaml.safe_load((ROOT / "configs" / f"{name}.yaml").read_text("utf-8"))
        assert yaml.safe_load(text) == {key: config[key] for key in config.keys() - {"title", "output", "sections"}}


def test_the_tutorial_gives_what_it_says(tmp_path, monkeypatch, capsys):
    text = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    data, config, printed, words = re.findall(r"(?s)```(?:csv|yaml|text)\n(.*?)```", text)
    monkeypatch.chdir(tmp_path)
    Path("swings.csv").write_text(data, "utf-8")
    assert main(["init", "swings.csv"]) == main(["run", "swings.yaml", "-f", "html"]) == 0
    assert "do not follow its shape" in capsys.readouterr().out
    Path("swings.yaml").write_text(config + words, "utf-8")
    assert main(["run", "swings.yaml", "-f", "html"]) == 0
    assert printed in capsys.readouterr().out
