"""All that one report is built from. It is light to import, since the command plans before it loads NumPy."""

import math
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct, field

from .config.load import Source
from .config.schema import Config
from .errors import Key

if TYPE_CHECKING:
    from .analysis.key_figures import Entry
    from .sections.texts import Passage
    from .writers import Look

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
    source: Source
    inputs: list[Input]  # one for each part
    look: "Look"
    passages: "dict[Key, Passage]"
    built: datetime
    member: str = ""  # its name in a batch
    is_pattern: bool = False
    past: "list[Entry] | None" = None


class Hand:
    """Somewhere to run a function. This one runs it here; a worker runs it in another process."""

    def start(self, function: Callable[..., T], *arguments: Any) -> Callable[[], T]:
        return lambda: function(*arguments)

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        return self.start(function, *arguments)()

    def call_early(self, function: Callable[[A, Callable[[], B]], T], first: A, second: Callable[[], B]) -> T:
        """For a function that can do much with its first argument while the second is still being made."""
        return function(first, second)


class Helpers(Struct):
    drawing: Hand = field(default_factory=Hand)
    typesetting: Hand = field(default_factory=Hand)
