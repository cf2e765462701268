"""Plates as readers export them, their layouts, and tables that only look like plates."""

import io

import numpy as np
import openpyxl
import pytest
from small_table import read

import reportgen
from reportgen.config.load import load
from reportgen.data.plate import FORMATS, LETTERS, position_of, well_ranges
from reportgen.data.readers.input import Input
from reportgen.data.readers.read import table_of
from reportgen.errors import ReportError


def reading(row, column):
    return round(0.05 + 0.1 * row + 0.001 * column + 0.0001 * (row * column % 7), 4)


def amount(row, column):
    return 2.5 * row if column < 2 else ""


def sample(row, column):
    return f"S{row}" if 2 <= column < 4 else ""


def grid(corner, cell, rows=range(8), columns=range(12), label=None):
    end = [] if label is None else [label]
    return [
        [corner, *(each + 1 for each in columns)],
        *([LETTERS[row], *(cell(row, column) for column in columns), *end] for row in rows),
    ]


def text(rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def workbook(merged=(), **sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([None if cell == "" else cell for cell in row])
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(file)
    return file.getvalue()


def table(plate, layout=None, data=None, **keys):
    def given(name, content):
        content = text(content) if isinstance(content, list) else content
        return Input(name, content.encode() if isinstance(content, str) else content)

    config, _ = load({"data": {"path": "d.csv", **(data or {})}, "x": "Conc", "y": "OD", **keys})
    own = given("d.csv", plate)
    own.layout = layout and given("layout.csv", layout)
    return table_of(own, config)


def assert_holds(found, name, cell, count=96):
    assert len(found.wells) == len(set(found.wells)) == count
    expected = [cell(*position_of(well)) for well in found.wells]
    np.testing.assert_allclose(found.columns[name].values, [np.nan if each == "" else each for each in expected])


OD, CONC, NAMES = grid("OD", reading), grid("Conc", amount), grid("Sample", sample)
PREAMBLE = [["Reader", "simulated"], ["Date", "2024-03-01", "10:15"], ["Wavelengths: 450, 620; 2 reads"], []]
UNLETTERED = [["", "Temperature(°C)", *range(1, 13), ""]] + [
    ["", "" if at else 24.5, *row[1:], ""] for at, row in enumerate(OD[1:])
]
EXPORTS = {
    "preamble and footer": (text([*PREAMBLE, *OD, [], ["End", 12]]), "OD"),
    "tabs, offset": (text([["", "", *row] for row in [*PREAMBLE, *OD]], "\t"), "OD"),
    "decimal commas": (text(OD, ";").replace(".", ","), "OD"),
    "quoted": (text([[f'"{cell}"' for cell in row] for row in OD]).replace(".", ","), "OD"),
    "spaces, no corner": (text([["OD"], *grid("", reading)], "   "), "OD"),
    "spaces, a corner of two words": (text(grid("Raw data", reading), " "), "Raw data"),
    "no corner cell": (text([OD[0][1:], *OD[1:]]), "grid1"),
    "lower case": (text(OD).lower(), "od"),
    "padded numbers": (
        text([["A450"], ["", *(f"{n:02}" for n in range(1, 13)), ""], *([*r, ""] for r in OD[1:])]),
        "A450",
    ),
    "angle corner": (text([["Label: OD"], [], *grid("<>", reading)]), "grid1"),
    "trailing label": (text([["Results"], *grid("", reading, label=450)], "\t"), "450"),
    "blank lines between": (text(OD).replace("\n", "\n\n"), "OD"),
    "means beside and under": (text([[*OD[0], "Mean"], *([*row, 1.5] for row in OD[1:]), ["", *[0.4] * 12]]), "OD"),
    "temperature for letters": (text([["##BLOCKS= 1"], *UNLETTERED, [], ["~End"]], "\t").encode("utf-16"), "grid1"),
    "no letters": (text([row[1:] for row in OD]), "grid1"),
    "sheet": (workbook(Notes=PREAMBLE, Plate=[*PREAMBLE, *(["", *row] for row in OD)]), "OD"),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_each_well_its_reading(name):
    content, y = EXPORTS[name]
    for found in (table(content, CONC, y=y), table(content, x="Column", y=y)):
        assert_holds(found, y, reading)


@pytest.mark.parametrize(("rows", "columns"), FORMATS)
def test_every_size(rows, columns):
    sizes = range(rows), range(columns)
    found = table(grid("OD", reading, *sizes), grid("Conc", amount, *sizes))
    assert_holds(found, "OD", reading, rows * columns)
    assert_holds(found, "Conc", amount, rows * columns)


@pytest.mark.parametrize(
    "letters", [[*LETTERS[:26], *"abcdef"], [big + small for big in "ABCDEFGH" for small in "abcd"]]
)
@pytest.mark.parametrize(
    ("rows", "width"),
    [(range(32), 48), ([0, 8, 16, 24, 28], 48), ([0, 16, 28], 12), ([0, 28], 48), (range(1, 31), 48), ([4, 27], 48)],
)
def test_other_letters_for_32_rows(letters, rows, width):
    header, *lines = grid("<>", reading, rows, range(width))
    found = table([header, *([letters[row], *line[1:]] for row, line in zip(rows, lines))], x="Column", y="grid1")
    assert_holds(found, "grid1", reading, len(rows) * width)


def test_a_small_letter_on_a_smaller_plate_is_only_a_slip():
    lines = grid("OD", reading, range(16), range(24))
    lines[3][0] = "c"
    assert_holds(table(lines, x="Column"), "OD", reading, 384)


@pytest.mark.parametrize("sizes", [(range(1, 7), range(1, 11)), (range(8), range(2))])
def test_part_of_a_plate_takes_the_layout_of_the_whole(sizes):
    def inside(row, column):
        return amount(row, column) if row in sizes[0] and column in sizes[1] else ""

    found = table(grid("<>", reading, *sizes), grid("Conc", inside), y="grid1")
    assert_holds(found, "grid1", reading, len(sizes[0]) * len(sizes[1]))
    assert_holds(found, "Conc", inside, len(sizes[0]) * len(sizes[1]))


def interleaved(*grids, repeats_letter=False):
    lines = (
        [row[0] if repeats_letter or not nth else "", *row[1:]]
        for rows in zip(*(each[1:] for each in grids))
        for nth, row in enumerate(rows)
    )
    return [["", *range(1, 13)], *lines]


LABELLED = grid("", amount, label="Conc"), grid("", reading, label="OD")
TOGETHER = {
    "stacked": [*CONC, [], *OD],
    "stacked with no gap": [*CONC, *OD],
    "titled": [["Conc:"], *grid("", amount), ["OD"], [], *grid("", reading)],
    "side by side": [[*one, "", *other] for one, other in zip(CONC, OD)],
    "touching": [[*one, *other] for one, other in zip(CONC, OD)],
    "sharing letters": [["", "Conc", *[""] * 12, "OD"]]
    + [[*one, "", *other[1:]] for one, other in zip(grid("", amount), OD)],
    "two lines a row": interleaved(*LABELLED),
    "letters repeated": interleaved(*LABELLED, repeats_letter=True),
    "a sheet each": workbook(Conc=grid("", amount), OD=grid("", reading)),
}


@pytest.mark.parametrize("name", TOGETHER)
def test_several_grids_in_one_file(name):
    for x, y in (("Conc", "OD"), ("grid1", "grid2")):
        found = table(TOGETHER[name], x=x, y=y)
        assert_holds(found, x, amount)
        assert_holds(found, y, reading)


def listed(spelling="{}{}", header=("Well", "Sample", "Conc")):
    wells = [(row, column) for column in range(4) for row in range(8)]
    return [list(header), *([spelling.format(LETTERS[r], c + 1), sample(r, c), amount(r, c)] for r, c in wells)]


LAYOUTS = {
    "grids": [*NAMES, [], *CONC],
    "trimmed": [*NAMES, [], CONC[0], *(row[:3] for row in CONC[1:])],
    "list": listed(),
    "padded list": text([["Layout of 1 March"], *listed("{}{:02}"), [], ["Checked"]], ";").replace(".", ","),
    "rows and columns": listed("{},{}", ("Row,Column", "Sample", "Conc")),
    "workbook": workbook(Names=NAMES, Amounts=CONC),
    "listed in a workbook": workbook(Wells=listed()),
    "merged": workbook(
        [f"{left}{line}:{right}{line}" for left, right in ("BC", "DE") for line in range(2, 10)], A=NAMES, B=CONC
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_is_joined_by_well(name):
    found = table(OD, LAYOUTS[name], id="Sample")
    assert_holds(found, "Conc", amount)
    assert [found.columns["Sample"].cell(at) for at in range(96)] == [sample(*position_of(at)) for at in found.wells]


def test_readings_may_be_listed_too():
    rows = [["Well", "OD"], *([f"{LETTERS[r]}{c + 1:02}", reading(r, c)] for c in range(12) for r in range(8))]
    assert_holds(table(rows, CONC), "OD", reading)


def edited(rows, at, row):
    return [*rows[:at], *([row] if row else []), *rows[at + 1 :]]


FAULTS = [
    (OD, grid("Conc", amount, range(16), range(24)), "layout.csv, line 1: This grid has 384 wells.*has 96"),
    (OD, grid("Conc", amount, range(8), range(11)), "88 wells, A1 to H11"),
    (OD[:-1], CONC, "nothing for H1 and H2"),
    (OD, [*listed(), ["A13", "", 5]], "layout.csv, line 34: .*nothing for A13"),
    (OD, [*listed(), ["a01", "", 5]], "line 34: Well A1 is named twice: here, and on line 2"),
    (OD, edited(listed(), 5, ["E", "", 5]), 'line 6: "E" is not a well'),
    (edited(OD, 3, OD[3][:-1]), CONC, "d.csv, line 4: Row C has too few cells"),
    (edited(OD, 3, [*OD[3], 0.5]), CONC, "line 4: Row C has too many cells"),
    (edited([[*row, ""] for row in OD], 3, [*OD[3][:-1], ""]), CONC, "line 4: Row C has too few"),
    (workbook(P=edited(LABELLED[1], 3, [*OD[3][:-1], "OD"])), CONC, "line 4: Row C has too few"),
    (OD, edited(CONC, 2, CONC[2][1:]), "layout.csv, line 3: This line stands among"),
    (edited(OD, 3, OD[2]), CONC, "line 4: Row B comes twice"),
    (edited(OD, 3, ["", *OD[3][1:]]), CONC, "line 4: Row B takes 2 lines"),
    (edited(OD, 0, ["OD", 1, 2, 3, 4, 5, 5, *range(7, 13)]), CONC, "line 1: A column's number comes twice"),
    (edited(OD, 0, ["OD", "", *range(2, 13)]), CONC, "line 1: The first columns of this grid have no numbers"),
    ([*OD, [], *OD], CONC, r'"OD" could mean grid1 \(d.csv, line 1\) or grid2 \(d.csv, line 11\)'),
    ([*OD, [], *CONC], CONC, r"grid3 \(layout.csv, line 1\)"),
    (OD, None, 'no column "Conc".*layout: under data'),
    (OD, "Sample,Conc\nS1,2\n", "layout.csv: No wells were found"),
    (OD, workbook(L=edited(CONC, 2, ["B", "=B2/2"])), "line 3, well B1: The formula has no saved value"),
]


@pytest.mark.parametrize(("plate", "layout", "message"), FAULTS, ids=[each[2] for each in FAULTS])
def test_faults_name_their_cause(plate, layout, message):
    with pytest.raises(ReportError, match=message):
        table(plate, layout)


def test_a_kinetic_read_is_not_taken_for_its_first_time():
    rows = [["Time", *UNLETTERED[0][1:]], ["00:00", *UNLETTERED[1][1:]], *UNLETTERED[2:]]
    with pytest.raises(ReportError, match="several times"):
        table([*rows, [], *rows[1:]], CONC, y="grid1")


def test_column_numbers_are_not_data():
    with pytest.raises(ReportError, match="line 1: This line holds a plate's column numbers"):
        read(text(grid("", reading)), {"header": False}, x="column2", y="column3")


def test_a_table_that_looks_like_a_grid_is_a_table_if_its_columns_are_named():
    content = text(grid("Group", reading, range(4), range(3)))
    first, second = ([reading(row, column) for row in range(4)] for column in range(2))
    assert read(content, x="1", y="2")[:2] == (first, second)
    assert len(read(content, {"stack": {"y": ["1", "2", "3"]}}, x="Group")[1]) == 12
    assert read(content, x="A", y="B")[1] == [reading(1, column) for column in range(3)]
    square = "t,x,y,z\nC,1,2,3\nA,2,4,1\nB,3,5,2\nC,4,9,3\n"
    assert read(square)[0] == read(square, x="column2", y="column3")[0] == [1, 2, 3, 4]


def test_ranges_of_wells_cover_each_once():
    generator = np.random.default_rng(0)
    for _ in range(20):
        wells = {(row, column) for row in range(8) for column in range(12) if generator.random() < 0.7}
        covered = []
        for name, size in well_ranges(f"{LETTERS[row]}{column + 1}" for row, column in wells):
            (top, left), (bottom, right) = (position_of(name.split("–")[end]) for end in (0, -1))
            covered += [(row, column) for row in range(top, bottom + 1) for column in range(left, right + 1)]
            assert size == (bottom - top + 1) * (right - left + 1)
        assert sorted(covered) == sorted(wells)


@pytest.fixture
def config(tmp_path):
    (tmp_path / "d.csv").write_text(text(OD))
    (tmp_path / "layout.csv").write_text(text(LAYOUTS["grids"]))
    return {
        "data": {"path": str(tmp_path / "d.csv"), "layout": str(tmp_path / "layout.csv")},
        "x": "Conc",
        "y": "OD",
        "calibration": {"unknowns": {"name": "Sample"}},
    }


def test_one_well_is_excluded_and_empty_wells_are_not_lost(config):
    results = reportgen.analyze(config | {"exclude": [{"id": "b02", "reason": "bubble"}]}).to_dict()
    wells = [(row, column) for row in range(8) for column in range(2) if (row, column) != (1, 1)]
    line = np.polyfit([amount(*each) for each in wells], [reading(*each) for each in wells], 1)
    np.testing.assert_allclose([each["estimate"] for each in results["parameters"]], line[::-1])
    audit = results["data"]
    assert {"line": 3, "reason": "excluded: bubble", "well": "B2"} in audit["left_out"]
    assert (audit["rows_left_out"], audit["left_out_counts"]["empty in the layout"]) == (1, 64)
    with pytest.raises(ReportError, match="one line holds many wells"):
        reportgen.analyze(config | {"exclude": [3]})


@pytest.mark.parametrize("word", ["OVRFLW", "?????", "*0.123*", "#SAT", ">4.000"])
def test_a_word_in_a_well_is_never_lost(word, config, tmp_path):
    def analysed(*wells):
        (tmp_path / "d.csv").write_text(text(grid("OD", lambda *well: word if well in wells else reading(*well))))
        return reportgen.analyze(config).to_dict()

    assert analysed((1, 2), (5, 9))["calibration"]["unknowns"][1]["unread"] == [word]
    with pytest.raises(ReportError, match=r"d.csv, line 4, well C2: .*id: C2"):
        analysed((2, 1))


def test_a_fault_in_the_layout_names_the_layout(config, tmp_path):
    (tmp_path / "layout.csv").write_text(text([*NAMES, [], *edited(CONC, 2, ["B", "2.5.", *CONC[2][2:]])]))
    with pytest.raises(ReportError, match=r"layout.csv, line 13, well B1"):
        reportgen.analyze(config)
    (tmp_path / "layout.csv").unlink()
    with pytest.raises(ReportError, match=r"data.layout: .*layout.csv"):
        reportgen.analyze(config)


def test_a_pattern_does_not_take_the_layout_for_a_member(config, tmp_path):
    (tmp_path / "e.csv").write_text(text(OD))
    config["data"]["path"] = str(tmp_path / "*.csv")
    result = reportgen.analyze(config)
    assert (list(result.members), result.status) == (["d", "e"], "passed")


def test_a_data_frame_takes_a_layout(config):
    wells = [(row, column) for row in range(8) for column in range(12)]
    frame = {"Well": [f"{LETTERS[r]}{c + 1}" for r, c in wells], "OD": [reading(*each) for each in wells]}
    assert reportgen.analyze(config, frame).to_dict()["parameters"] == reportgen.analyze(config).to_dict()["parameters"]


def test_stacked_grids_keep_their_wells(config, tmp_path):
    (tmp_path / "d.csv").write_text(text([*OD, [], *grid("Again", reading)]))
    config["data"]["stack"] = {"Signal": ["OD", "Again"]}
    results = reportgen.analyze(config | {"y": "Signal", "exclude": [{"id": "B2", "series": "Again"}]}).to_dict()
    wells = [each["well"] for each in results["calibration"]["standards"]]
    assert (len(wells), wells.count("B1"), wells.count("B2")) == (31, 2, 1)


def test_only_a_plate_has_ids_without_a_column_of_them():
    with pytest.raises(ReportError, match="column of ids"):
        reportgen.analyze({"x": "x", "y": "y", "exclude": [{"id": "S3"}]}, {"x": [1, 2, 3], "y": [1, 2, 4]})
