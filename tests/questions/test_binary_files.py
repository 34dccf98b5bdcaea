import datetime
import io
import zipfile

import pandas as pd
import pytest
from questions.quizzes import QUIZ, brief, grid, parquet, records, workbook

from roleprobe.questions import limits

GRID = grid(records(QUIZ, "letters"))
HEADER = ["question", "A", "B", "C", "D", "answer"]


def test_numbers_in_a_workbook_read_as_they_are_shown(read):
    formats = {"B2": "0.00", "C2": "000", "D2": "0%", "E2": "#,##0", "F2": "General"}
    content = workbook(formats, Quiz=[HEADER, ["Which?", 1.5, 7, 0.125, 12000, 4.0]])
    assert brief(read(content, "q.xlsx")) == [("Which?", ("1.50", "007", "13%", "12,000"), 3)]


def test_a_date_is_refused_only_in_a_column_that_is_used(read, refusal):
    day = datetime.date(2020, 1, 2)
    noted = workbook(Quiz=[[*HEADER, "added"], ["Half?", "1/2", "1/3", None, None, "A", day]])
    assert read(noted, "q.xlsx")[0].choices == ("1/2", "1/3")
    converted = workbook(Quiz=[HEADER, ["Half?", day, "1/3", None, None, "A"]])
    assert "row 2: 'A' was turned into a date" in refusal(converted, "q.xlsx")


def test_a_computed_formula_reads_as_its_result(read, caplog):
    written = zipfile.ZipFile(io.BytesIO(workbook(Quiz=[HEADER, ["Sum?", "=1+1", 3, 4, 5, "A"]])))
    computed = io.BytesIO()
    with zipfile.ZipFile(computed, "w") as archive:
        for member in written.namelist():
            xml = written.read(member).replace(b"<v />", b"<v/>").replace(b"<v></v>", b"<v/>")
            archive.writestr(member, xml.replace(b"<v/>", b"<v>2</v>"))
    assert read(computed.getvalue(), "q.xlsx")[0].choices[0] == "2"
    assert "the first in B2" in caplog.text


def test_merged_cells_hold_their_value_in_every_row(read):
    cells = [
        ["Spring exam"],
        ["Subject", "Question", "Options", None, "Answer"],
        [None, None, "A", "B", None],
        ["art", "One?", "x", "y", "B"],
        [None, "Two?", "x", "y", None],
        ["law", "Three?", "x", "y", "A"],
        [None] * 5,
        [None, "Four?", "x", "y", "A"],
    ]
    merged = ["A1:E1", "A2:A3", "B2:B3", "C2:D2", "E2:E3", "A4:A5", "E4:E5", "A6:A7", "B6:B7"]
    loaded = read(workbook(merged=merged, Quiz=cells), "q.xlsx")
    assert [(q.subject, q.text, q.answer) for q in loaded] == [
        ("art", "One?", 1),
        ("art", "Two?", 1),
        ("law", "Three?", 0),
        ("", "Four?", 0),
    ]


def test_the_sheet_with_questions_is_found(read):
    assert brief(read(workbook(Notes=[["Read me"]], Quiz=GRID), "q.xlsx")) == QUIZ


def test_several_sheets_of_questions_ask_for_the_key(read, refusal):
    content = workbook(Monday=GRID, Friday=GRID[:2])
    assert "`sheet` to one of: Monday, Friday" in refusal(content, "q.xlsx")
    assert "no sheet 'Sunday'" in refusal(content, "q.xlsx", sheet="Sunday")
    assert brief(read(content, "q.xlsx", sheet="Friday")) == QUIZ[:1]


def test_parquet_floats_lose_what_pandas_added(read):
    frame = pd.DataFrame(
        {"question": ["Which?"], "A": [1.1], "B": [2.0], "C": [None], "answer": 0.0}
    )
    content = frame.astype({"A": "float32", "C": "float64"}).to_parquet()
    assert brief(read(content, "q.parquet")) == [("Which?", ("1.1", "2"), 0)]


@pytest.mark.parametrize("content", [workbook(Quiz=GRID), parquet(records(QUIZ))], ids=["x", "p"])
def test_content_outranks_a_wrong_extension(read, content):
    assert brief(read(content, "quiz.csv")) == QUIZ


@pytest.mark.parametrize("name", ["q.xlsx", "q.parquet"])
def test_a_small_file_that_unpacks_past_the_limit_is_refused(refusal, monkeypatch, name):
    rows = [
        {"question": "x" * 30_000, "answer": f"y{i}", "notes": f"{i}" * 9000} for i in range(20)
    ]
    content = workbook(Quiz=grid(rows)) if name == "q.xlsx" else parquet(rows)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", len(content) + 1)
    assert "MiB" in refusal(content, name)
