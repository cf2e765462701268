"""How much the search for a table's layout costs: python benchmarks/reading.py

Times a messy CSV against a clean one, and a workbook against the library that unpacks it.
"""

import io
import time
from collections.abc import Callable

import numpy as np
import openpyxl
from python_calamine import CalamineWorkbook

from reportgen.config.schema import Config
from reportgen.data.readers.input import Input
from reportgen.data.readers.read import table_of

TEXT_ROWS = 1_000_000
SHEET_ROWS = 100_000
REPEATS = 5


def pairs(count: int) -> list[list[float]]:
    return np.random.default_rng(0).uniform(0, 100, (count, 2)).round(5).tolist()


def reader(content: bytes, rows: int) -> Callable[[], None]:
    def read() -> None:
        table = table_of(Input("data", content), Config(x=["x"], y="y"))
        assert len(table.lines) == rows

    return read


def workbook(rows: list[list[float]]) -> bytes:
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in [["x", "y"], *rows]:
        book.worksheets[0].append(row)
    book.save(file)
    return file.getvalue()


def compare(tasks: dict[str, Callable[[], object]]) -> None:
    """The best time of each, and its ratio to the first. They take turns, so that other load falls on all alike."""
    best = dict.fromkeys(tasks, float("inf"))
    for _ in range(REPEATS):
        for name, task in tasks.items():
            start = time.perf_counter()
            task()
            best[name] = min(best[name], time.perf_counter() - start)
    for name, seconds in best.items():
        print(f"{name:<52}{seconds:7.3f} s {seconds / next(iter(best.values())):6.2f}x")


def main() -> None:
    clean = "".join(f"{x},{y}\n" for x, y in pairs(TEXT_ROWS))
    messy = "Cooling run, bench 2\n\nx;y\n" + clean.replace(",", ";").replace(".", ",")
    windows = messy.replace("x;y", "x (s);y (°C)").replace("\n", "\r\n")
    files = {
        f"clean CSV, {TEXT_ROWS:,} rows": f"x,y\n{clean}".encode(),
        "title, semicolons, decimal commas": messy.encode(),
        "the same with °C in Windows-1252, and CRLF": windows.encode("cp1252"),
        "the same with °C in UTF-8, and a footer": f"{windows}End of run\r\n".encode(),
    }
    compare({name: reader(content, TEXT_ROWS) for name, content in files.items()})
    book = workbook(pairs(SHEET_ROWS))

    def library() -> object:
        return CalamineWorkbook.from_filelike(io.BytesIO(book)).get_sheet_by_index(0).to_python()

    compare({f"calamine alone, {SHEET_ROWS:,} rows": library, "reportgen": reader(book, SHEET_ROWS)})


if __name__ == "__main__":
    main()
