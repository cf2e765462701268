"""Where a plate map's wells and legend go."""

import math

from ..document.charts import PlateMap, WellMark
from . import TEXT_WIDTH
from .layout import LABEL_SIZE, LEADING
from .text_metrics import text_width

MAX_WELL_WIDTH, MAX_WELL_HEIGHT = 60, 23
LEFT, KEY = 16, 9


class PlateLayout:
    """In points from the lower left corner."""

    def __init__(self, plate: PlateMap) -> None:
        self.plate, self.width = plate, TEXT_WIDTH
        self.well_width = min(MAX_WELL_WIDTH, (self.width - LEFT - 1) / len(plate.columns_named))
        self.well_height = min(MAX_WELL_HEIGHT, self.well_width)
        self.left = LEFT + (self.width - LEFT - 1 - self.well_width * len(plate.columns_named)) / 2
        self.legend: list[tuple[float, int, WellMark]] = []  # each entry's left edge and line
        offset, line = float(LEFT), 0
        for entry in plate.legend:
            needed = KEY + 4 + text_width(entry.name, LABEL_SIZE)
            if offset + needed > self.width:
                offset, line = LEFT, line + 1
            self.legend.append((offset, line, entry))
            offset += needed + 10
        self.bottom = (line + 1) * (LEADING + 2) + 6
        self.top = self.bottom + self.well_height * len(plate.rows)
        self.height = math.ceil(self.top + LEADING + 1)
