"""Other processes and machines. Nothing outside this package starts one."""

from collections.abc import Callable, Generator
from typing import TypeVar

K = TypeVar("K")
T = TypeVar("T")
# Each task's key as it finishes, with a function that gives its result or raises its error.
Completed = Generator[tuple[K, Callable[[], T]], None, None]
