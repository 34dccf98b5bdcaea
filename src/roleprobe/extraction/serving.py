"""A server writes a study's replies first. They are then read like any others."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from roleprobe.engine.requests import Task, together
from roleprobe.engine.scheduler import run_tasks
from roleprobe.engine.writing.agreement import agreement, objection
from roleprobe.engine.writing.completions import Vocabulary
from roleprobe.engine.writing.served import ServedReplies
from roleprobe.engine.writing.sitting import Waiting, write_missing
from roleprobe.errors import UserError
from roleprobe.extraction.given_replies import replayed
from roleprobe.extraction.prefills import QUESTIONS
from roleprobe.extraction.progress import with_progress
from roleprobe.extraction.question_runner import QuestionRunner, with_examples
from roleprobe.extraction.replies import Responder
from roleprobe.extraction.roles import shown_candidates
from roleprobe.models.settings import Server
from roleprobe.prompts.settings import Role
from roleprobe.questions.store import Item

log = logging.getLogger(__name__)


class UnusableRepliesError(UserError):
    """The server has to write again."""


def write_replies(
    runner: QuestionRunner, study: Sequence[Item], server: Server, can_read: bool = True
) -> list[str]:
    """Gives their sittings. With `can_read`, another model is refused right after its trial."""
    replies, chat = runner.use_server(server.model), runner.responder.chat
    size = runner.loader.config.get_text_config().vocab_size
    vocabulary = Vocabulary(chat.continuation, chat.decode, size)
    tasks = list(_tasks(runner, study))
    judge = partial(_judged, runner, replies) if can_read else None
    with closing(write_missing(tasks, replies, server, vocabulary, judge)) as ended:
        for _ in with_progress(ended, len(tasks), "The server's replies"):
            pass
    if not replies.sittings:
        log.warning("No role reasons or writes an open answer, so the server is not used.")
    if can_read:
        runner.servers = [_judged(runner, replies, sitting) for sitting in replies.sittings]
    return list(replies.sittings)


def use_replies(runner: QuestionRunner, study: Sequence[Item], model: str | None) -> None:
    """Those that an earlier job had written. The server may be gone."""
    replies = runner.use_server(model)
    if any(Waiting(task, replies).missing for task in _tasks(runner, study)):
        raise UnusableRepliesError(
            "The cache lacks replies that the server wrote: it was pruned, or this machine does "
            "not share it. Start the server, and run again."
        )
    runner.servers = [_judged(runner, replies, sitting) for sitting in replies.sittings]


def _judged(runner: QuestionRunner, replies: ServedReplies, sitting: str) -> dict[str, Any]:
    trial = replies.trial(sitting)
    [found] = run_tasks([agreement(trial)], runner.request_runner)
    if reason := objection(found, trial, runner.responder.chat.decode):
        replies.refuse(sitting)
        raise UnusableRepliesError(
            f"The server's {found['model']} is not {runner.loader.files.checkpoint.id}. {reason} "
            "Serve the same checkpoint, revision and adapter, or correct `id` or `server.model`, "
            "and run again. Its replies will not be used."
        )
    return found


def _tasks(runner: QuestionRunner, study: Sequence[Item]) -> Iterator[Task]:
    # A judge's prefill is chosen on the answers to the study's first questions.
    for item in dict.fromkeys([*runner.items, *study[:QUESTIONS]]):
        yield _replies(runner.responder, with_examples(runner.role_set.roles, item.examples), item)


def _replies(responder: Responder, roles: Sequence[Role], item: Item) -> Task[None]:
    """Each reply that `question_task` will ask for, but none of its readings."""
    question, generator = item.question, roles[0]
    served = [role for role in roles if responder.is_served(role, question)]

    def draw(role: Role, candidate: str = "", sample: int = 0) -> Task:
        return responder.draw(role, question, responder.prompt(role, question, candidate), sample)

    asked = [role for role in served if role.judges or question.response is None]
    first = [draw(role, shown) for role in asked for shown in shown_candidates(role, item)]
    if generator in served:
        first += [draw(generator, sample=n) for n in range(1, generator.samples)]
    found = yield from together(first)

    if not (judges := [role for role in served if not shown_candidates(role, item)]):
        return
    if question.response is not None:
        answers = [replayed(responder.chat, generator, question)[1].answer]
    elif generator in served and not (generator.forced_choice and question.choices):
        answers = [found[0].final_answer]
    else:
        # Only the reading pass will tell. Writing the missing ones there would give a model's
        # errors another writer than its right answers.
        answers = list(question.letters)
    yield from together([draw(role, answer) for role in judges for answer in answers if answer])
