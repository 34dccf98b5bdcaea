import argparse
import json

import pytest

from roleprobe.cli import questions as command
from roleprobe.errors import UserError
from roleprobe.questions.settings import Source


def parse(*arguments):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    return parser.parse_args(arguments)


@pytest.mark.parametrize(
    ("content", "choices", "answer"),
    [
        ("question,A,B,answer,subject\nOù\u2028donc?,x,y,B,art\n", ["x", "y"], 1),
        ("question,answer,subject\nOù\u2028donc?,Ici,art\n", [], ["Ici"]),
    ],
)
def test_it_prints_one_line_a_question_that_reads_back(
    tmp_path, capsys, read, content, choices, answer
):
    (original,) = read(content)
    command.run(parse(str(tmp_path / "quiz.csv")))
    (line,) = capsys.readouterr().out.splitlines()
    expected = {"question": original.text, "choices": choices, "answer": answer, "subject": "art"}
    assert json.loads(line) == expected
    (again,) = read(line, "again.jsonl", answer_format="index0")
    assert (again.id, again.answer, again.accepted) == (
        original.id,
        original.answer,
        original.accepted,
    )


def test_flags_become_source_keys():
    flags = "--no-header --seed 7 --answer-format index1 --choices-column 2 3 --answer-column 4"
    assert command.source_from(parse("q.csv", *flags.split())) == Source(
        source="q.csv",
        header=False,
        seed=7,
        answer_format="index1",
        columns={"choices": ["2", "3"], "answer": "4"},
    )


def test_a_bad_flag_is_named():
    with pytest.raises(UserError, match="--separator ';;'"):
        command.source_from(parse("q.csv", "--separator", ";;"))
