"""A clone as Windows makes it, and the set-up script on a Python that is too old."""

import os
import shutil
import subprocess
import sys

import pytest
from checkout import ROOT


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Of the last commit."""
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("This is no Git checkout.")
    folder = tmp_path_factory.mktemp("clone")
    as_on_windows = ["-c", "core.autocrlf=true", "-c", "core.symlinks=false"]
    subprocess.run(["git", "clone", "-q", *as_on_windows, ROOT, folder], check=True)
    return folder


def test_a_windows_clone_builds_configs_named_by_a_pattern(clone):
    command = [sys.executable, "-m", "reportgen", "run", "configs/cherry*.yaml", "--format", "html", "--jobs", "1"]
    subprocess.run(command, cwd=clone, env=os.environ | {"PYTHONPATH": str(clone)}, check=True, capture_output=True)
    assert {"cherry.html", "cherry-full.html"} <= {each.name for each in (clone / "output").iterdir()}


@pytest.mark.skipif(sys.platform == "win32", reason="The script is for other systems.")
def test_set_up_says_which_python_it_needs_and_leaves_nothing(clone, tmp_path):
    old = tmp_path / "python3"
    old.write_text('#!/bin/sh\n[ "$1" = --version ] && echo Python 3.9.6\n')
    old.chmod(0o755)
    (tmp_path / "dirname").symlink_to(shutil.which("dirname"))
    ran = subprocess.run(["/bin/sh", ".ci/setup"], cwd=clone, env={"PATH": str(tmp_path)}, capture_output=True)
    assert ran.returncode == 1 and b"needs Python 3.11 or later, and python3 here is: Python 3.9.6" in ran.stderr
    assert not (clone / ".venv").exists()
