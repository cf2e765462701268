"""What the tests of unattended runs share: small labs on disk, and the command as a real process."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from html import unescape

import psutil

CONFIG = "data: d.csv\nx: x\ny: y\nsections: brief\n"
NOISE = [0.11, -0.07, 0.02, -0.13, 0.09, -0.02]
COMMAND = [sys.executable, "-m", "reportgen", "run"]
PATIENCE = 180  # seconds; only a hang takes that long


def rows(slope=2.0, prefix=""):
    return "".join(f"{prefix}{x},{slope * x + noise:.4f}\n" for x, noise in enumerate(NOISE, 1))


def data(slope=2.0):
    return "x,y\n" + rows(slope)


def grouped(names):
    """The slopes are 1, 2, 3… in the order given."""
    return "g,x,y\n" + "".join(rows(slope, f"{name},") for slope, name in enumerate(names, 1))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def lab(folder, more="", table=None, name="lab"):
    write(folder / "d.csv", table or data())
    return write(folder / f"{name}.yaml", CONFIG + more)


def results(path):
    return json.loads(path.read_bytes())


def slope_in(path):
    return round(results(path)["parameters"][1]["estimate"], 1)


def words(path):
    page = re.sub(r"(?s)<(style|svg|script).*?</\1>", "", path.read_text(encoding="utf-8"))
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", page)).split())


def snapshot(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def command(*arguments, env=None, **options):
    options = {"capture_output": True, "text": True, "timeout": PATIENCE, "env": os.environ | (env or {})} | options
    return subprocess.run([*COMMAND, *map(str, arguments)], check=False, **options)


@contextmanager
def started(line, env=None, **options):
    process = psutil.Popen(list(map(str, line)), env=os.environ | (env or {}), start_new_session=True, **options)
    try:
        yield process
    finally:
        with suppress(psutil.Error):
            for each in [*process.children(recursive=True), process]:
                each.kill()
        process.communicate()


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
