"""Functions run in other processes."""

import os
import subprocess
import sys

import pytest

from reportgen.errors import ReportError
from reportgen.running.execution import workers
from reportgen.running.execution.workers import Executor


def test_a_worker_that_fails_before_its_late_argument_takes_the_next_task():
    worker = Executor(False)
    try:
        with pytest.raises(TypeError):
            worker.submit_with_deferred(pow, 2, lambda: 3)()
        assert worker.call(pow, 2, 3) == 8
    finally:
        worker.close()


def test_a_worker_neither_runs_the_callers_script_nor_outlives_it(tmp_path):
    (tmp_path / "caller.py").write_text(
        "import os, time\n"
        "from reportgen.running.execution.workers import Executor\n"
        "worker = Executor(False)\n"
        "print(worker.call(pow, 2, 3), flush=True)\n"
        "worker.submit(time.sleep, 600)\n"
        "os._exit(0)\n"
    )
    # The worker shares the caller's output, which so ends only when both have.
    done = subprocess.run([sys.executable, tmp_path / "caller.py"], capture_output=True, timeout=60, check=True)
    assert (done.stdout.split(), done.stderr) == ([b"8"], b"")


def test_a_worker_that_dies_is_an_error():
    with pytest.raises(ReportError, match="stopped without a result"):
        Executor(False).call(os._exit, 1)


@pytest.mark.parametrize("size", [1, 1_000_000])  # the second is more than a pipe holds
def test_a_worker_that_dies_as_it_starts_is_an_error(monkeypatch, size):
    Executor(False).close()  # so that this process has no more to import
    with monkeypatch.context() as patch:
        patch.setattr(sys, "path", [])  # where the worker looks for its modules
        worker = Executor(False)
    with pytest.raises(ReportError, match="stopped without a result"):
        worker.call(len, bytes(size))


def test_no_more_workers_start_than_can_be_waited_for(monkeypatch):
    monkeypatch.setattr(workers, "MAX_WORKERS", 2)
    done = workers.in_workers(os.getpid, [(key, ()) for key in range(5)], 5, False)
    processes = [result() for _, result in done]
    assert (len(processes), len(set(processes))) == (5, 2)
