"""`roleprobe questions`: print a source's questions as they were read."""

import io
import json
import os
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterable
from typing import Literal, get_args, get_origin

from pydantic import ValidationError

from roleprobe.errors import UserError
from roleprobe.questions.question import Question
from roleprobe.questions.settings import Columns, Source
from roleprobe.questions.sources import load_questions

FLAGGED_KEYS = [key for key in Source.model_fields if key not in ("source", "columns")]
SEVERAL_COLUMNS = ("question", "choices", "ignore")


def add_arguments(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument(
        "--no-answers", action="store_true", help="Allow questions without a gold answer."
    )


def run(args: Namespace) -> None:
    questions = load_questions(source_from(args), need_answers=not args.no_answers)
    print_lines(map(_json_line, questions))


def print_lines(lines: Iterable[str], at_once: bool = False) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # JSON Lines is UTF-8 in any locale. A subject may come from a file name that is not.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        for line in lines:
            print(line, flush=at_once)
        sys.stdout.flush()
    except BrokenPipeError:
        # `| head` has seen enough. Without this, Python complains as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def add_source_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=Source.model_fields["source"].description)
    group = parser.add_argument_group("how to read SOURCE (the keys of a dataset in the config)")
    for key in FLAGGED_KEYS:
        field, flag = Source.model_fields[key], f"--{key.replace('_', '-')}"
        if field.annotation in (bool, bool | None):
            group.add_argument(flag, action=BooleanOptionalAction, help=field.description)
        else:
            choices = (
                get_args(field.annotation) if get_origin(field.annotation) is Literal else None
            )
            group.add_argument(flag, choices=choices, help=field.description)
    for key, field in Columns.model_fields.items():
        group.add_argument(
            f"--{key}-column",
            metavar="NAME",
            action="extend" if key in SEVERAL_COLUMNS else "store",
            nargs="+" if key in SEVERAL_COLUMNS else None,
            help=f"`columns.{key}`. {field.description}",
        )


def source_from(args: Namespace) -> Source:
    keys = {key: getattr(args, key) for key in FLAGGED_KEYS if getattr(args, key) is not None}
    columns = {key: getattr(args, f"{key}_column") for key in Columns.model_fields}
    try:
        return Source(source=args.source, columns=Columns(**columns), **keys)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        raise UserError(
            f"--{key.replace('_', '-')} {keys[key]!r} is not valid. "
            f"{Source.model_fields[key].description}"
        ) from None


def _json_line(question: Question) -> str:
    record: dict[str, object] = {
        "question": question.text,
        "choices": question.choices,
        "answer": question.answer if question.choices else question.accepted,
        "subject": question.subject,
    }
    if question.response is not None:
        record |= {"response": question.response, "correct": question.correct}
    if question.reply is not None:
        record["reply"] = question.reply
    line = json.dumps(record, ensure_ascii=False)
    # JSON allows these three unescaped, but many programs split lines at them.
    return line.translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)})
