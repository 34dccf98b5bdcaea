"""A quiz full of traps, and writers for the layouts and formats that it may come in."""

import csv
import io
import json
from string import ascii_uppercase as LETTERS

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

QUIZ = [
    ("How many wings has a flea?", ("Two", "None", "N/A", "Four"), 1),
    ("Which city lies on the Rhône?", ("Lyon", "Málaga", "Nîmes", "Tromsø"), 0),
    ('What does "{:03}", given 9,\nprint?', ("9", "9.00", "{9}", "009"), 3),
    ("Which vitamin is ascorbic acid?", ("D", "A", "C"), 2),
    ("What is 8 over 4; roughly?", ("4", "2", "1", "=B2/B3"), 1),
]


def brief(questions):
    return [(question.text, question.choices, question.answer) for question in questions]


def spread(choices, names):
    return {name: choices[i] if i < len(choices) else None for i, name in enumerate(names)}


def records(quiz, options="list", answer="letter"):
    width = max(len(choices) for _, choices, _ in quiz)
    option_cells = {
        "list": lambda c: {"choices": list(c)},
        "letters": lambda c: spread(c, LETTERS[:width]),
        "named": lambda c: spread(c, [f"Option {letter}" for letter in LETTERS[:width]]),
        "from_0": lambda c: spread(c, [f"choice{i}" for i in range(width)]),
        "from_1": lambda c: spread(c, [f"answer_{i + 1}" for i in range(width)]),
        "by_letter": lambda c: {"options": dict(zip(LETTERS, c, strict=False))},
        "arc": lambda c: {"choices": {"text": list(c), "label": list(LETTERS[: len(c)])}},
        "labelled": lambda c: {
            "choices": [{"label": LETTERS[i], "text": text} for i, text in enumerate(c)]
        },
        "json_text": lambda c: {"choices": json.dumps(c)},
        "tuple_text": lambda c: {"choices": repr(c)},
        "numpy_text": lambda c: {"choices": str(np.array(c, dtype=object))},
        "numpy_scalars": lambda c: {"choices": repr(list(np.array(c)))},
        "arc_text": lambda c: {"choices": repr({"text": np.array(c, dtype=object)})},
    }[options]
    gold_cell = {
        "letter": lambda c, gold: LETTERS[gold],
        "index0": lambda c, gold: gold,
        "index1": lambda c, gold: gold + 1,
        "text": lambda c, gold: c[gold],
    }[answer]
    return [{"question": q, **option_cells(c), "answer": gold_cell(c, g)} for q, c, g in quiz]


OPTION_LAYOUTS = ["list", "letters", "named", "from_0", "from_1", "by_letter", "arc", "labelled"]
OPTION_LAYOUTS += ["json_text", "tuple_text", "numpy_text", "numpy_scalars", "arc_text"]


def grid(rows):
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def delimited(cells, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(cells)
    return text.getvalue()


def json_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def parquet(rows):
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), file)
    return file.getvalue()


def workbook(number_formats=None, merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, cells in sheets.items():
        sheet = book.create_sheet(title)
        for row in cells:
            sheet.append([str(c) if isinstance(c, list | dict) else c for c in row])
        for coordinate, number_format in (number_formats or {}).items():
            sheet[coordinate].number_format = number_format
        for cells in merged:
            sheet.merge_cells(cells)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


WRITERS = {
    "quiz.csv": lambda rows: delimited(grid(rows)),
    "semicolons.csv": lambda rows: delimited(grid(rows), delimiter=";"),
    "quiz.tsv": lambda rows: delimited(grid(rows), delimiter="\t"),
    "quiz.json": lambda rows: json.dumps(rows, indent=1),
    "quiz.jsonl": json_lines,
    "quiz.parquet": parquet,
    "quiz.xlsx": lambda rows: workbook(Quiz=grid(rows)),
}


def harness_line(number, doc, target, responses, **metrics):
    """As lm-evaluation-harness writes it: with numbers in responses as text."""
    return {
        "doc_id": number,
        "doc": doc,
        "target": str(target),
        "arguments": {"gen_args_0": {"arg_0": f"Question: {doc['question']}", "arg_1": " A"}},
        "resps": [[response] for response in responses],
        "filtered_resps": responses,
        "filter": "none",
        "metrics": list(metrics),
        "prompt_hash": f"{number:064x}",
        **metrics,
    }
