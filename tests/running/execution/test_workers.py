"""Functions run in other processes."""

import pytest

from reportgen.running.execution.workers import Executor


def test_a_worker_that_fails_before_its_late_argument_takes_the_next_task():
    worker = Executor(False)
    try:
        with pytest.raises(TypeError):
            worker.call_with_deferred(pow, 2, lambda: 3)
        assert worker.call(pow, 2, 3) == 8
    finally:
        worker.close()
