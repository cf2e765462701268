"""The command's one shortcut through a library's start-up."""

import ctypes.util
import subprocess
import sys

import pytest

from reportgen.running.execution import startup
from reportgen.writers import pdf

SEARCHES = """
import sys
from reportgen.running.execution import startup
from reportgen.writers import pdf
programs = []
sys.addaudithook(lambda event, arguments: event == "subprocess.Popen" and programs.append(arguments[0]))
assert {}()
print(len(programs))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the shortcut is for Linux")
def test_weasyprint_still_searches_for_libraries_and_loads_without_the_search():
    """If it no longer searches, drop the shortcut."""
    if not pdf.load():
        pytest.skip("Pango is missing")
    plain, short = (
        int(subprocess.check_output([sys.executable, "-c", SEARCHES.format(load)]))
        for load in ("pdf.load", "startup.load_weasyprint")
    )
    assert plain >= 10
    assert short == 0


def test_the_search_is_put_back():
    search = ctypes.util.find_library
    startup.load_weasyprint()
    assert ctypes.util.find_library is search
