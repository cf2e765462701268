"""All that one report is built from. It is light to import, since the command plans before it loads NumPy."""

import math
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct, field

from .config.load import ConfigSource
from .config.schema import Config
from .errors import Key

if TYPE_CHECKING:
    from .analysis.key_figures import HistoryEntry
    from .sections.texts import Passage
    from .writers import Theme

A = TypeVar("A")
B = TypeVar("B")
T = TypeVar("T")


class Input(Struct):
    name: str
    content: Any  # a file's bytes, a data frame, or a Table that is already read
    age_hours: float = math.nan
    own_hash: str = ""


class Job(Struct):
    name: str  # of its files
    config: Config
    source: ConfigSource
    inputs: list[Input]  # one for each part
    theme: "Theme"
    passages: "dict[Key, Passage]"
    built: datetime
    member: str = ""  # its name in a batch
    is_pattern: bool = False
    past: "list[HistoryEntry] | None" = None


class Executor:
    """Somewhere to run a function. This one runs it here; a worker runs it in another process."""

    def start(self, function: Callable[..., T], *arguments: Any) -> Callable[[], T]:
        return lambda: function(*arguments)

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        return self.start(function, *arguments)()

    def call_early(self, function: Callable[[A, Callable[[], B]], T], first: A, second: Callable[[], B]) -> T:
        """For a function that can do much with its first argument while the second is still being made."""
        return function(first, second)


class Helpers(Struct):
    drawing: Executor = field(default_factory=Executor)
    typesetting: Executor = field(default_factory=Executor)
