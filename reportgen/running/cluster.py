"""The same work on a Dask cluster. Jobs go as bytes and come back as bytes, so no disk is shared."""

from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from functools import partial
from itertools import islice
from pickle import PickleError
from typing import Any

from .. import __version__
from ..errors import ReportError
from .workers import DIED, Finished, K, T

SECONDS_TO_CONNECT = 15
SECONDS_WITHOUT_WORKERS = 120


def _version() -> str:
    return __version__


def on_cluster(function: Callable[..., T], tasks: Iterable[tuple[K, tuple[Any, ...]]], address: str) -> Finished[K, T]:
    try:
        import distributed
    except ImportError:
        raise ReportError('--cluster needs Dask. Install it with: pip install "dask[distributed]"') from None
    try:
        client = distributed.Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ReportError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Start one, or leave out --cluster."
        ) from None
    with client:
        try:
            yield from _finished(client, function, iter(tasks))
        except (OSError, TimeoutError, CancelledError) as error:
            raise ReportError(f"The cluster at {address} stopped answering, or has no workers.") from error


def _finished(client: Any, function: Callable[..., T], tasks: Any) -> Finished[K, T]:
    from distributed import wait

    client.wait_for_workers(1, SECONDS_WITHOUT_WORKERS)
    try:
        versions = set(client.run(_version).values())
    except (ImportError, AttributeError, PickleError):
        versions = {"none"}
    if versions - {__version__}:
        raise ReportError(f"Every Dask worker needs reportgen {__version__} installed, as this machine has.")
    running: dict[Any, K] = {}
    while True:
        if client.status != "running":
            raise ConnectionError
        room = 2 * max(1, sum(client.nthreads().values())) - len(running)
        # Bound into one callable, so that Dask does not look inside the job for keys of its own.
        running |= {
            client.submit(partial(function, *arguments), pure=False): key
            for key, arguments in islice(tasks, max(room, 0))
        }
        if not running:
            return
        try:
            done = wait(list(running), 10, "FIRST_COMPLETED").done
        except TimeoutError:
            client.wait_for_workers(1, SECONDS_WITHOUT_WORKERS)
            continue
        yield from ((running.pop(future), partial(_result, future)) for future in done)


def _result(future: Any) -> Any:
    from distributed import KilledWorker

    try:
        return future.result(SECONDS_WITHOUT_WORKERS)  # its worker may have died since it finished
    except (KilledWorker, CancelledError, OSError):
        raise ReportError(DIED) from None
