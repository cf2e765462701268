"""Cells in the spellings that people and instruments use."""

import pytest

from reportgen.text import encoding_hint


@pytest.mark.parametrize(
    ("page", "name", "header"),
    [
        ("cp932", "Shift-JIS", "濃度,吸光度"),
        ("cp932", "Shift-JIS", "時間 (s),温度 (℃)"),
        ("cp1250", "Windows-1250", "Stężenie,Absorbancja"),
        ("cp1250", "Windows-1250", "Délka,Napětí"),
        ("cp1250", "Windows-1250", "Čas,Šťáva (°C)"),
        ("cp1251", "Windows-1251", "Время,Температура"),
        ("gb18030", "GB 18030", "浓度,吸光度"),
    ],
)
def test_the_names_in_the_config_show_the_encoding(page, name, header):
    content = f"{header}\n1,2\n3,4\n".encode(page)
    assert f"in {name}: set encoding: {page} " in encoding_hint(content, header.split(","))
    assert "not in UTF-8" in encoding_hint(content)


def test_no_encoding_is_blamed_without_cause():
    assert encoding_hint("Länge,µ\n1,2\n".encode(), ["Höhe"]) == encoding_hint(b"x,y\n", ["é"]) == ""
    assert encoding_hint("Länge,µ\n1,2\n".encode("utf-16"), ["Höhe"]) == ""
    assert "seems" not in encoding_hint("Länge,µ\n1,2\n".encode("cp1252"), ["Länge", "Höhe"])
