"""Files and frames, as people save them, to columns of numbers."""

import datetime as dt
import io
import random
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlwt
from effort import with_draws
from small_table import ROWS, X, Y, body, left_out, read

from reportgen.config.load import load
from reportgen.data.readers.input import Input
from reportgen.data.readers.read import table_of
from reportgen.errors import ReportError

LAYOUTS = {
    "title that names the columns": "# y vs x\nn x y\n" + body("9{x} {x} {y}"),
    "settings that name the columns": "Axes,x,y\nOperator,me\n\nx,y\n" + body(),
    "quoted decimal commas": "x,y\n" + body('{x},"{comma}"'),
    "spaces and decimal commas": "x y\n" + body("{x} {comma}"),
    "separator line": "sep=;\nx;y\n" + body("{x};{comma}"),
    "markdown": "| x | y |\n| --- | ---: |\n" + body("| {x} | {y} |"),
    "row names": '"x" "y"\n' + body('"r{x}" {x} {y}'),
    "unnamed index": ",x,y\n" + body("1{x},{x},{y}"),
    "tabs that align": "x\t\ty\n" + body("{x}\t{y}"),
    "numbers that fill their gap": "x     y\n" + "".join(f"{x}{y:5}\n" for x, y in zip(X, Y)),
    "names with spaces, and short rows": "name\tx\ty\tnote\n" + body("Std 9\t{x}\t{y}"),
    "percent comments": "% model\n% x y\n" + body("{x} {y}"),
    "two rows under the header": "x,y\ns,V\n,Avg\n" + body(),
    "nanoamperes": "x,y\nmV,nA\n" + body(),
    "dashes for units": "x,y\n-,-\n" + body(),
    "names that start with #": "colour,x,y\n" + body("#ff00a{x},{x},{y}"),
    "a column that says mean": "x,y,statistic\n" + body("{x},{y},mean"),
    "working beside the table": "x,y,,\n" + body("{x},{y},,").replace("12.2,,", "12.2,,mean"),
    "inch marks": "part,x,y\n" + body('{x}" pipe,{x},{y}'),
    "repeated header": "x,y\n" + body().replace("4,7.8", "x,y\n4,7.8"),
    "unit on every cell": "x,y\n" + body("{x} mm,{y}%"),
    "full-width brackets": "x（s）,y（m）\n" + body(),
    "a remark under the header": "x y\n# lamp changed\n" + body("{x} {y}"),
    "many empty rows": "x\ty\n" + body("{x}\t{y}" + "\n\t" * 50) + "\nEnd of run\n",
    "many empty lines": "x y\n" + body("{x} {y}" + "\n" * 50),
    "footer": "x,y\n" + body() + "(6 rows)\n",
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layout(name):
    x, y, audit = read(LAYOUTS[name])
    assert (x, y, audit.left_out) == (X, Y, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("repeats", [1, 1000])
def test_symbols_survive_every_encoding(encoding, repeats):
    content = ("c (µM),T (°C)\n" + body() * repeats).encode(encoding)
    assert read(content, x="c (µM)", y="T (°C)")[:2] == (X * repeats, Y * repeats)


def test_short_utf8_is_not_taken_for_windows_1252():
    assert read("c (µM),ΔA\n" + body(), x="c (μM)", y="ΔA")[2].reading.encoding == "utf-8"


REFUSALS = {
    "line 4.*4.o": "x,y\n1,2\n2,3\n4.o,5\n5,6\n",
    "line 3.*<0.05": "x,y\n1,2\n2,<0.05\n4,5\n5,6\n",
    "line 3.*inf": "x,y\n1,2\n2,inf\n4,5\n",
    "line 8.*0.014 mL": "x,y\n" + body("{x},{y} mg") + "7,0.014 mL\n",
    "line 8.*7x": "x,y\n" + body() + "7x,14\n",
    "line 2.*more cells": "x,y\n" + body("{x},{comma}"),
    "line 3.*spaces do not show": "x y z\n1 2 3\n2 4\n3 6 9\n",
    "line 2.*quote": 'x,y,n\n1,2,"a\n2,4,b\n3,6,c\n',
    "line 9.*second table": "x,y\n" + body() + "\nx,y\n" + body(),
    "line 8.*sum of": "x,y\n" + body() + "21,42.3\n",
    "line 9.*mean of": "x,y\n" + body() + "\n3.5,7.05\n",
    "line 3.*Total": "s,x,y\na,1,2\nTotal,1,2\nb,2,4\nc,3,7\n",
    "decimal:": "x\ty\n1\t1,234\n2\t2,468\n",
    "day-first or month-first": "x,y\n" + body("3/{x}/2024,{y}"),
    "year-first": "x,y\n" + body("24-03-0{x},{y}"),
    "hours and minutes": "x,y\n" + body("1:0{x},{y}"),
    "plain numbers, not mm:ss": "x (mm:ss),y\n0.30,1\n1.00,2\n",
    "midnight": "x,y\n23:59:00,1\n00:01:00,2\n",
    "line 2.*ND": "s,x,y\nBlank,ND,ND\n" + body("s,{x},{y}"),
    "line 3.*<LOD": "s,x,y\n,mg,V\nBlank,,<LOD\n" + body("s,{x},{y}"),
    "percentage points": "x,y\n" + body("{x},{y} ± 2%"),
    "512 kB": "1," * 2**19,
    "column2": "x,y,y\n" + body("{x},{y},0"),
}


@pytest.mark.parametrize("says", REFUSALS)
def test_refusal_names_the_cause(says):
    with pytest.raises(ReportError, match=says):
        read(REFUSALS[says])


def test_a_centre_point_is_not_taken_for_a_mean():
    assert read("x,y\n" + body() + "3.5,7.0\n")[0] == [*X, 3.5]


def test_every_row_is_accounted_for():
    rows = ["s,x,y", "a,1,2", "b,2,NA", "#c,3,6", "d,4,8", "e,5,-999", "f,6,12", "g,7,14", "h,80,1", "Mean,15,7.4"]
    x, _, audit = read(
        "\n".join(rows), {"missing": -999}, id="s", where="x < 50", exclude=[{"id": "d", "reason": "spilled"}]
    )
    assert x == [1, 6, 7]
    assert left_out(audit) == {
        3: "no value for y",
        4: "commented out",
        5: "excluded: spilled",
        6: "no value for y",
        10: "a summary row (Mean)",
    }
    assert (audit.rows_read, audit.rows_used, audit.left_out_counts["outside where"]) == (9, 3, 1)


def test_a_line_cut_short_is_listed():
    assert left_out(read("x,y,z\n" + body("{x},{y},0") + "7,1")[2]) == {8: "the last line is cut short"}


@pytest.mark.parametrize(
    ("cells", "data", "expected"),
    [
        ("2024-02-28|2024-03-01", {}, [0, 2]),
        ("1.2.2024|1.3.2024", {}, [0, 29]),
        ("3/1/2024 6:00 AM|3/13/2024 6:00 PM", {}, [0, 12.5]),
        ("1/2/2024|1/3/2024", {"dates": "month-first"}, [0, 1]),
        ("24-03-01|24-03-05", {"dates": "year-first"}, [0, 4]),
        ("1-Mar-24|March 4, 2024", {}, [0, 3]),
        ("Jan 2024|February 2024", {}, [0, 31]),
        ("2024-03-01T12:00:00+01:00|2024-03-01T23:00:00Z", {}, [0, 0.5]),
        ("0:00:30|1:00:00", {}, [30, 3600]),
        ("0:30.5|12:00.0", {}, [30.5, 720]),
    ],
)
def test_dates_and_times(cells, data, expected):
    assert read("x\ty\n" + "".join(f"{cell}\t1\n" for cell in cells.split("|")), data)[0] == expected


@pytest.mark.parametrize(
    ("header", "data", "expected"),
    [("x (mm:ss)", {}, [30, 4530]), ("x (hh:mm)", {}, [1800, 271800]), ("x", {"times": "mm:ss"}, [30, 4530])],
)
def test_the_header_or_the_config_says_what_two_parts_of_a_time_are(header, data, expected):
    assert read(f"{header},y\n0:30,1\n75:30,2\n", data)[0] == expected


def test_minutes_that_a_sheet_may_have_taken_for_hours_are_a_question():
    book = xlsx([["x (mm:ss)", "y"], [dt.time(0, 30), 1], [dt.time(1, 30), 2]])
    with pytest.raises(ReportError, match=r"times: mm:ss.*times: hh:mm"):
        read(book)
    assert [read(book, {"times": each})[0] for each in ("mm:ss", "hh:mm")] == [[30, 90], [1800, 5400]]
    assert read(xlsx([["x (mm:ss)", "y"], [dt.time(0, 0, 30), 1], [dt.time(0, 1, 30), 2]]))[0] == [30, 90]


def test_two_dates_subtract_to_the_days_between():
    assert read("start,end,y\n" + body("2024-02-29,2024-03-0{x},{y}"), x="end - start")[0] == X


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("day < 2024-03-03", [1, 2]),
        ('day >= "2024-03-05"', [5, 6]),
        ('kind != "std"', []),
        ("ok == true & x > 4", [5, 6]),
    ],
)
def test_where(where, expected):
    content = "day,kind,ok,x,y\n" + body("2024-03-0{x},Std,TRUE,{x},{y}") + "2024-03-04,blank,FALSE,9,0\n"
    assert [x for x in read(content, where=where)[0] if x != 9] == expected


def test_numbers_are_never_ordered_as_text():
    assert read("n,x,y\n9,1,1\n10,2,2\n200,3,3\nlost,4,4\n", where='n < "30"')[0] == [1, 2]


@pytest.mark.parametrize(
    ("header", "columns"),
    [("x,a,b", ["a", "b"]), ("x,A (1),A (2)", ["A (1)", "A (2)"]), ("x,A,A", ["column2", "column3"])],
)
def test_stack(header, columns):
    assert read(f"{header}\n1,10,11\n2,20,\n", {"stack": {"y": columns}})[:2] == ([1, 1, 2], [10, 11, 20])


def test_a_series_answers_to_its_name_without_the_unit():
    assert read("x,a (g),b (g)\n1,2,3\n", {"stack": {"y": ["a", "b"]}}, where='series != "b"')[1] == [2]


def test_ids_that_are_one_number_stay_apart():
    assert read("s,x,y\n1.1,1,2\n1.10,2,4\n", id="s", exclude=[{"id": "1.10"}])[0] == [1]


def test_a_missing_spelling_with_thousands_spares_the_number_one():
    assert read('x,y\n1,2.5\n2,"1,000"\n', {"missing": "1,000"})[0] == [1]


def test_stack_refuses_mixed_units():
    with pytest.raises(ReportError, match="different units"):
        read("x,a (g),b (mg)\n1,2,3\n", {"stack": {"y": ["a", "b"]}})


def xlsx(*sheets, **cells):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    for name, value in cells.items():
        sheet[name].value, sheet[name].number_format = value, "0.0"
    book.save(file)
    return file.getvalue()


def xls():
    book, file = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Results")
    for (row, column), _ in np.ndenumerate(ROWS):
        sheet.write(row, column, ROWS[row][column])
    book.save(file)
    return file.getvalue()


def ods():
    pd.DataFrame({"x": X, "y": Y}).to_excel(file := io.BytesIO(), engine="odf")
    return file.getvalue()


SOURCES = {
    "xlsx with notes": lambda: xlsx([["Notes"]], [["Title"], [], *([None, *row] for row in ROWS)]),
    "xlsx formatted far down": lambda: xlsx(ROWS, AZ1048576=None),
    "xls": xls,
    "ods": ods,
    "parquet": lambda: pd.DataFrame({"x": X, "y": Y, "lists": [[1]] * 6}).to_parquet(),
    "pandas": lambda: pd.DataFrame({"x": pd.array(X, "Int64"), "y": Y}).set_index("x"),
    "series": lambda: pd.Series(Y, pd.Index(X, name="x"), name="y"),
    "durations": lambda: pd.DataFrame({"x": pd.to_timedelta(X, "s"), "y": Y}),
    "polars": lambda: pl.DataFrame({"x": X, "y": Y}),
    "lazy": lambda: pl.DataFrame({"x": X, "y": Y}).lazy(),
    "arrow slice": lambda: pa.table({"x": [0, *X], "y": [0, *Y]}).slice(1),
    "columns": lambda: {"x": range(1, 7), "y": np.array(Y)},
    "records": lambda: [{"x": x, "y": y} for x, y in zip(X, Y)],
}


@pytest.mark.parametrize("name", SOURCES)
def test_every_source_gives_the_same_numbers(name):
    assert read(SOURCES[name]())[:2] == (X, Y)


def test_typed_dates_count_days():
    days = [dt.datetime(2024, 3, day) for day in X]
    for source in (xlsx([ROWS[0], *zip(days, Y)]), {"x": days, "y": Y}):
        assert read(source)[0] == [0, 1, 2, 3, 4, 5]


def test_a_mapping_of_mappings_is_not_read_by_its_keys():
    with pytest.raises(ReportError, match="list or an array"):
        read(pd.DataFrame({"x": X, "y": Y}).to_dict())


def test_two_sheets_with_the_columns_need_a_choice():
    book = xlsx(ROWS, ROWS[:4])
    with pytest.raises(ReportError, match="sheet:"):
        read(book)
    assert read(book, {"sheet": "sheet2"})[0] == X[:3]


def test_repeated_cells_count_towards_the_limit():
    run = (
        b'<table:table-row table:number-rows-repeated="1000000"><table:table-cell table:number-columns-repeated="90" '
        b'office:value-type="float" office:value="1"/></table:table-row></table:table>'
    )
    with zipfile.ZipFile(io.BytesIO(ods())) as source, zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name).replace(b"</table:table>", run))
    with pytest.raises(ReportError, match="limit of 30,000,000"):
        read(file.getvalue())


def test_workbook_limits(monkeypatch):
    with pytest.raises(ReportError, match=r"XFD1048576.*limit"):
        read(xlsx(ROWS, XFD1048576=1))
    monkeypatch.setattr("reportgen.data.readers.spreadsheet.MAX_UNPACKED_BYTES", 2**20)
    with zipfile.ZipFile(file := io.BytesIO(xlsx(ROWS)), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 2**20)
    with pytest.raises(ReportError, match="limit of 1 MB"):
        read(file.getvalue())


def random_table(draw):
    """A file in a random dialect, with the x and y that it holds."""
    delimiter = draw.choice([",", ", ", ";", "; ", "\t", "|", " ", "   "])
    mark, is_aligned = draw.choice(".,"), not delimiter.strip(" ")
    quote = '"' * (not is_aligned and (mark in delimiter or draw.random() < 0.2))
    thousands = draw.choice(["", "", "'", "\u202f", "," if mark == "." else "."])
    thousands = "" if thousands in delimiter and not quote else thousands
    # Whole numbers grouped by the mark that is usually the decimal one cannot be told from decimals.
    has_telling_decimals = thousands == ("," if ";" in delimiter else ".")
    styles = [",.1f", ",.2f", ",.5f", ".4e", *([] if has_telling_decimals else [",.0f", ",.3f"])]
    size = draw.choice([3, 5, 12, 150])

    def numbers():
        style, scale, minus = (
            draw.choice(styles),
            10 ** draw.randint(1, 6),
            draw.choice("-−"),
        )
        texts = [format(draw.uniform(-0.2, 1) * scale, style) for _ in range(size)]
        local = str.maketrans({",": thousands, ".": mark, "-": minus})
        return [float(text.replace(",", "")) for text in texts], [text.translate(local) for text in texts]

    (x, x_cells), (y, y_cells) = numbers(), numbers()
    has_units_row = draw.random() < 0.3
    columns = [
        [draw.choice(["Time", "time"]), "(s)", *x_cells],
        ["Mass" if has_units_row else draw.choice(["Mass", "Mass (µg)", "Mass[g]"]), "(µg)", *y_cells],
        ["Sample", "(id)", *(f"S{row}" for row in range(size))],
        ["Other", "(°C)", *numbers()[1]],
    ][: draw.randint(2, 4)]
    draw.shuffle(columns)
    end = delimiter.strip(" ") * (draw.random() < 0.2)
    header, units, *rows = (delimiter.join(quote + cell + quote for cell in row) + end for row in zip(*columns))
    if draw.random() < 0.3:
        rows.insert(draw.randrange(size), draw.choice(["", "# lamp changed"]))
    title = draw.choice(
        [[], [], ["Run 7, bench 2", ""], ["# Mass against Time", "# 2024-03-01"], ["", "Operator: Zoë"]]
    )
    footer = draw.choice([[], [""], ["", "Exported by the logger", ""], ["END", ""]])
    text = draw.choice(["\n", "\r\n", "\r"]).join([*title, header, *[units] * has_units_row, *rows, *footer])
    encodings = ["utf-8", "utf-8-sig", "utf-16", *([] if {"−", "\u202f"} & set(text) else ["cp1252"])]
    return text.encode(draw.choice(encodings)), x, y, mark


@with_draws(100, 600)
def test_random_dialects_give_the_same_numbers_or_name_the_ambiguity(draws):
    refused = 0
    for seed in range(draws):
        content, x, y, mark = random_table(random.Random(seed))
        try:
            found = read(content, x="Time", y="Mass")
        except ReportError as error:
            assert "a decimal mark or a thousands mark" in str(error), (seed, content[:300])
            found, refused = read(content, {"decimal": mark}, x="Time", y="Mass"), refused + 1
        assert found[:2] == (x, y), (seed, content[:300])
    assert refused < draws / 20


@pytest.mark.parametrize(("written", "label"), [('2"', '2"'), ('"a ""b"""', 'a "b"'), (' "2"', "2")])
def test_only_the_quotes_around_a_whole_cell_are_removed(written, label):
    config, _ = load({"data": "d.csv", "x": "x", "y": "y", "id": "pipe"})
    rows = "".join(f"{x},{y},{written if x == 2 else 'plain'}\n" for x, y in zip(X, Y))
    assert table_of(Input("d.csv", f"x,y,pipe\n{rows}".encode()), config).columns["pipe"].cell(1) == label
