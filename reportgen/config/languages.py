"""The languages that a report may be in: English, and one for each catalogue."""

from pathlib import Path

ENGLISH_CODE = "en"
LOCALES = Path(__file__).parent.parent / "locales"


def catalogue_path(code: str) -> Path:
    return LOCALES / f"{code}.po"


def known_languages() -> list[str]:
    return [ENGLISH_CODE, *sorted(path.stem for path in LOCALES.glob("*.po"))]
