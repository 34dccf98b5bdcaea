"""Inspect's `.eval` and `.json` logs, as one row for each sample."""

import io
import logging
from typing import Any, Literal

from roleprobe.errors import UserError
from roleprobe.questions.formats.table import Row, Table, Unreadable
from roleprobe.questions.layout import names

log = logging.getLogger(__name__)

COLUMNS = ["id", "epoch", "input", "choices", "target", "output", "scores"]
PARTLY_RIGHT, NO_ANSWER = "P", "N"
CUT_OFF = ("max_tokens", "model_length")


def read_inspect_log(data: bytes, name: str, saved_as: Literal["eval", "json"]) -> Table:
    try:
        from inspect_ai.log import read_eval_log
    except ImportError:
        raise UserError(
            f"{name} is a log of Inspect. To read it, run: pip install 'roleprobe[inspect]'"
        ) from None
    try:
        run = read_eval_log(io.BytesIO(data), resolve_attachments="core", format=saved_as)
    except Exception as error:  # A damaged log raises whatever its parser trips over.
        raise UserError(
            f"{name} is not a readable log of Inspect ({str(error)[:200]}). Copy it again."
        ) from None
    if run.status != "success":
        log.warning("%s: its run has the status %r, so it may lack samples.", name, run.status)
    if shuffled := any(step.params.get("shuffle") for step in run.plan.steps):
        log.warning("%s: with `shuffle`, Inspect logs each answer without its reasoning.", name)
    samples = run.samples or []
    rows = [Row(n, _cells(sample, shuffled)) for n, sample in enumerate(samples, 1)]
    return Table(name, list(dict.fromkeys(c for row in rows for c in row.cells)), rows, "sample")


def _cells(sample: Any, shuffled: bool) -> dict[str, Any]:
    scores = {
        name: {"value": None if score.value in (PARTLY_RIGHT, NO_ANSWER) else score.value}
        for name, score in (sample.scores or {}).items()
    }
    question, reply = _question(sample.input), _reply(sample, shuffled)
    own = [sample.id, sample.epoch, question, sample.choices, sample.target, reply, scores]
    prompt = "".join(message.text for message in sample.messages if message.role != "assistant")
    # A passage that no template put into the prompt is no part of the question.
    return dict(zip(COLUMNS, own, strict=True)) | {
        f"metadata.{key}": value
        for key, value in sample.metadata.items()
        if not names.is_context(key) or str(value) in prompt
    }


def _question(given: Any) -> str | Unreadable:
    if isinstance(given, str):
        return given
    turns = [message for message in given if message.role != "system"]
    if len(turns) != 1:
        return Unreadable("is a chat of several turns, and a study asks one question. Remove it")
    if any(part.type != "text" for part in turns[0].content_list):
        return Unreadable("holds more than text, which alone the model is shown. Remove it")
    return turns[0].text


def _reply(sample: Any, shuffled: bool) -> str | Unreadable:
    output = sample.output
    if any(message.role == "tool" for message in sample.messages):
        return Unreadable("rests on the results of tools, which cannot be replayed. Remove it")
    # A limit of a token or two is a way to ask for the letter alone.
    is_letter = sample.choices and len(output.completion.split()) <= 2
    if not output.choices or (output.stop_reason in CUT_OFF and not is_letter):
        return ""
    if shuffled:
        # Inspect rewrites a reply that it understood. Any other names the shuffled letters.
        return output.completion if output.completion[:-1] == "ANSWER: " else ""
    parts = output.message.content_list
    thoughts = [part.reasoning for part in parts if part.type == "reasoning" and not part.redacted]
    thinking = "\n".join(thoughts)
    return f"<think>{thinking}</think>{output.completion}" if thinking else output.completion
