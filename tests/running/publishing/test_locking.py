"""Turns between runs under two accounts, and on file systems that have no locks."""

import errno
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from reportgen.errors import ReportError
from reportgen.running.publishing import locking
from reportgen.running.publishing.locking import report_locks

fcntl = pytest.importorskip("fcntl")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its account")
NOBODY = 65534


@pytest.fixture
def stem(monkeypatch):
    """In a folder that every account can write, as pytest's own are not."""
    monkeypatch.setattr(locking, "MAX_MINUTES_WAITED", 0)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        with report_locks([Path(folder, "first")], print):  # the other account may be unable to import
            pass
        yield Path(folder, "lab")


@contextmanager
def another_account():
    os.seteuid(NOBODY)
    try:
        yield
    finally:
        os.seteuid(0)


def state_of(stem):
    with report_locks([stem], print) as state:
        return state


@needs_root
@pytest.mark.parametrize("is_private", [False, True])
def test_a_run_waits_for_one_under_another_account(stem, is_private):
    with report_locks([stem], print):
        if is_private:
            stem.with_name(".lab.lock").chmod(0o600)
        with another_account(), pytest.raises(ReportError, match=r"Gave up.*delete .*\.lab\.lock"):
            state_of(stem)


@needs_root
def test_the_lock_of_a_killed_run_passes_to_another_account(stem):
    killed = (
        "import os, pathlib, sys\n"
        "from reportgen.running.publishing.locking import report_locks\n"
        "with report_locks([pathlib.Path(sys.argv[1])], print): os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", killed, stem], check=True, umask=0o077)
    assert stem.with_name(".lab.lock").exists()
    with another_account():
        assert state_of(stem).is_exclusive
    assert not list(stem.parent.iterdir())


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_without_locks_no_file_stands_in_for_one(stem, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", refuse)
    with report_locks([stem], print) as first:
        assert first == state_of(stem) == (False, False)
    assert not list(stem.parent.iterdir())
