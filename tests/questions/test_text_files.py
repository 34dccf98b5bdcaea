import csv
import gzip
import json

import pandas as pd
import pytest
from questions.quizzes import QUIZ, brief, delimited, grid, json_lines, records

from roleprobe.questions import limits

GRID = grid(records(QUIZ, "letters"))
CSV = delimited(GRID, lineterminator="\n")
ROWS = records(QUIZ)
FRAME = pd.DataFrame(ROWS)

SAVED_AS = {
    **{name: CSV.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")},
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "pipes": delimited(GRID, delimiter="|"),
    "all quoted": delimited(GRID, quoting=csv.QUOTE_ALL),
    "sep line": "sep=;\r\n" + delimited(GRID, delimiter=";"),
    "title": "Questions\nExported by, me\n,,,\n" + CSV,
    "group row": "Wording,Options,,,,\n" + CSV,
    "blank rows": delimited([*GRID[:3], [], [""] * 6, [" "], *GRID[3:], []]),
    "padded header": delimited([[f" {name.upper()} " for name in GRID[0]], *GRID[1:]]),
    "reversed columns": delimited([row[::-1] for row in GRID]),
    "pandas index": pd.DataFrame(records(QUIZ, "letters")).to_csv(),
    "header repeated": delimited([*GRID[:3], GRID[0], *GRID[3:]]),
    "no header": delimited(GRID[1:]),
    "no header, ragged": delimited([[cell for cell in row if cell] for row in GRID[1:]]),
    "code fence": f"```csv\n{CSV}```\n",
    "gzip": gzip.compress(CSV.encode()),
}
JSON_SHAPES = {
    **{
        orient: FRAME.to_json(orient=orient)
        for orient in ("records", "columns", "index", "split", "table")
    },
    "lists by column": json.dumps(FRAME.to_dict("list")),
    "wrapped": json.dumps({"version": 2, "questions": ROWS}),
    "wrapped alone": json.dumps({"questions": ROWS}),
    "wrapped with a goal": json.dumps({"goal": "To learn.", "data": ROWS}),
    "lines": json_lines(ROWS),
    "lines with commas": "// a quiz\n" + json_lines(ROWS).replace("}\n", "},\n\n"),
    "stem": json_lines(
        {
            "question": {"stem": row["question"], "choices": row["choices"]},
            "answerKey": row["answer"],
        }
        for row in records(QUIZ, "labelled")
    ),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_every_way_of_saving_a_csv_gives_the_same_questions(read, way):
    assert brief(read(SAVED_AS[way])) == QUIZ


@pytest.mark.parametrize("shape", JSON_SHAPES)
def test_every_shape_of_json_gives_the_same_questions(read, shape):
    assert brief(read(JSON_SHAPES[shape], "quiz.json")) == QUIZ


def test_origin_counts_rows_as_a_spreadsheet_does_and_json_by_line(read):
    assert read("Title\n\n" + CSV)[-1].origin.endswith("quiz.csv, row 8")
    assert read("\n" + json_lines(ROWS), "q.jsonl")[-1].origin.endswith("q.jsonl, line 6")


def test_skipped_rows_and_a_guessed_encoding_are_reported(read, caplog):
    read(("Week 3\n" + CSV).encode("cp1252"))
    assert "skipped 1 row(s)" in caplog.text
    assert "read as cp1252" in caplog.text


def test_json_numbers_keep_their_spelling(read):
    (question,) = read(
        '{"question": "Half of 3?", "choices": [1.50, 1e3], "answer": "A"}', "q.json"
    )
    assert question.choices == ("1.50", "1e3")


def test_tsv_without_quoting_keeps_its_quotes(read):
    (question,) = read('question\tA\tB\tanswer\n"Emma" is by?\tAusten\tEliot\tA\n', "q.tsv")
    assert question.text == '"Emma" is by?'


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Która rzeka przepływa przez Łódź? Proszę wybrać właściwą odpowiedź."),
        ("cp949", "이 오래된 도시를 지나 바다로 흐르는 강은 무엇입니까?"),
        ("cp1251", "Какая река протекает через этот старый город и впадает в море?"),
        ("gb18030", "下列哪一条河流经过这个古老的城市并且最后流入大海？"),
        ("cp932", "この古い町を通って海に流れる川はどれですか？"),
    ],
)
def test_other_scripts_are_detected_given_enough_text(read, encoding, text):
    content = "question,A,B,answer\n" + "".join(f"{text} {i},x,y,A\n" for i in range(10))
    assert read(content.encode(encoding))[0].text == f"{text} 0"


@pytest.mark.parametrize(
    ("encoding", "city"), [("cp1250", "Łódź"), ("cp1251", "Омск"), ("mac_roman", "Zürich")]
)
def test_a_guessed_encoding_shows_its_result_and_the_key(read, caplog, encoding, city):
    content = f"question,A,B,answer\nWhich is larger?,{city},Ely,A\n".encode(encoding)
    assert read(content, encoding=encoding)[0].choices[0] == city
    assert not caplog.text
    assert read(content)[0].choices[0] in caplog.text
    assert "`encoding`" in caplog.text


@pytest.mark.parametrize("word", ["São Tomé", "Muñoz", "Bogotá", "Curaçao", "Tromsø", "Ñandú"])
@pytest.mark.parametrize("sums", [0, 40])
def test_one_accented_word_from_a_western_excel_is_read_rightly(read, word, sums):
    rows = "".join(f"What is {i} plus {i + 3}?,{2 * i + 3},{i},A\r\n" for i in range(sums))
    content = f"question,A,B,answer\r\n{rows}Where is {word}?,here,there,A\r\n"
    assert read(content.encode("cp1252"))[-1].text == f"Where is {word}?"


def test_the_whole_file_decides_its_encoding(read):
    rows = f"{'x' * 100_000},a,b,A\n" * 3 + "Où est le café?,a,b,A\n"
    for encoding in ("cp1252", "utf-8"):
        assert read(f"question,A,B,answer\n{rows}".encode(encoding))[-1].text == "Où est le café?"


def test_a_wrong_encoding_key_names_the_line(refusal):
    assert "line 3 is not valid utf-8" in refusal(CSV.encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("q.csv", "", "is empty"),
        ("q.csv", "question,A,B,answer\n", "no questions"),
        ("q.csv", "version https://git-lfs.github.com/spec/v1\nsize 9\n", "Git LFS pointer"),
        ("q.csv", "<!DOCTYPE html><p>Sign in", "web page"),
        ("q.csv", CSV + "Red, or blue?,a,b,c,d,A\n", "row 7 has 7 cells"),
        ("q.csv", CSV + '"Which of', "row 7: a quoted cell"),
        ("q.csv", CSV + "Which?,a,b", "row 7: the file breaks off"),
        ("q.csv", "q1,Which one?,elm,oak,A\nq2,And now?,elm,oak,B\n", "`header`"),
        ("q.jsonl", json_lines(ROWS)[:-25], "line 5: the file breaks off"),
        ("q.jsonl", json_lines(ROWS) + "{'question': 1}\n", "line 6, column 2"),
        ("q.jsonl", json_lines(ROWS) + "7\n", "line 6 is not a JSON object"),
        ("q.jsonl", '{"question": "a", "answer": 1, "answer": 2}', "'answer' twice"),
        ("q.jsonl", '{"question": "\\ud83d", "answer": "yes"}', "lone surrogate"),
        ("q.json", json.dumps({"train": ROWS, "test": ROWS}), "train, test"),
        ("q.json", "[" * 100_000, "nests deeper"),
        ("q.json", "[" * 30 + "]" * 30, "nests deeper"),
        ("q.csv", f"question,answer\n{'x' * 200_001},yes\n", "200,000 characters"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_file_is_refused_with_its_cause(refusal, name, content, expected):
    assert expected in refusal(content, name)


@pytest.mark.parametrize(
    ("limit", "value", "expected"),
    [("MAX_FILE_BYTES", 1000, "MiB"), ("MAX_ROWS", 9, "9 rows"), ("MAX_COLUMNS", 3, "3 columns")],
)
def test_limits_hold_after_unpacking(refusal, monkeypatch, limit, value, expected):
    monkeypatch.setattr(limits, limit, value)
    assert expected in refusal(gzip.compress(CSV.encode() * 20), "quiz.csv.gz")
