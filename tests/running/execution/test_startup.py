"""The command's shortcuts through the libraries' start-up."""

import subprocess
import sys

SCRIPT = """
import sys
from concurrent.futures import ThreadPoolExecutor
from reportgen.running.execution import startup
startup.skip_unused_parts()
import numpy as np, scipy.special
assert "numpy.ma" not in sys.modules
with ThreadPoolExecutor(8) as pool:
    assert list(pool.map(lambda at: np.ma.masked_equal([1, 2, at], 1).sum(), range(2, 10))) == list(range(4, 12))
"""


def test_a_skipped_part_of_numpy_loads_when_threads_first_use_it():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
