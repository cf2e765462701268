"""matplotlib's settings while it works for us, whatever the machine's or the caller's are."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np

_SETTINGS: Any = {
    "interactive": False,
    "path.simplify": False,
    "pdf.fonttype": 42,
    "mathtext.fontset": "stix",
    "image.composite_image": False,
}
_lock = threading.RLock()  # the settings belong to the whole process


@contextmanager
def isolated_rc() -> Iterator[None]:
    with _lock, matplotlib.rc_context(), warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        defaults = matplotlib.rcParamsDefault
        changed = {
            key: defaults[key] for key in defaults if key != "backend" and matplotlib.rcParams[key] != defaults[key]
        }
        matplotlib.rcParams.update(changed | _SETTINGS)
        yield
