"""Runs a set of roles over questions, on one model."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch

from roleprobe.activations.record import witness_entry
from roleprobe.engine.request_runner import RequestRunner
from roleprobe.engine.requests import AFTER_FINAL_NORM, Read, Task
from roleprobe.engine.scheduler import run_tasks
from roleprobe.engine.settings import Extraction
from roleprobe.engine.writing.served import ServedReplies
from roleprobe.errors import UserError
from roleprobe.extraction.given_replies import of_question
from roleprobe.extraction.replies import Responder, Row
from roleprobe.extraction.roles import question_task, shown_candidates
from roleprobe.extraction.witness import run_witness
from roleprobe.files.hashing import digest
from roleprobe.grading.grade import grade
from roleprobe.grading.graders import Grader
from roleprobe.models.loading import Loader
from roleprobe.prompts.chat import Chat
from roleprobe.prompts.settings import Role, RoleSet
from roleprobe.prompts.templates import hides_options, solved
from roleprobe.questions.question import Question
from roleprobe.questions.store import Item

log = logging.getLogger(__name__)

EXAMPLES = (Question("What is 2 + 2?", ("3", "4", "5", "6")), Question("What is 2 + 2?"))


def with_examples(roles: Sequence[Role], examples: Sequence[Question]) -> list[Role]:
    text = solved(examples) or None
    return [role.model_copy(update={"examples": role.examples or text}) for role in roles]


class QuestionRunner:
    def __init__(
        self,
        loader: Loader,
        role_set: RoleSet,
        items: Sequence[Item],
        layers: Sequence[int],
        readouts: Sequence[str],
        settings: Extraction,
        final_norm: bool = False,
        grader: Grader = grade,
    ) -> None:
        """Checks every prompt's length. The weights are not read until `rows` needs them."""
        self.role_set, self.items = role_set, items
        self.loader, self._final_norm, self._grader = loader, final_norm, grader
        self._chosen_prefills: dict[str, str] = {}
        self._logged_reasoning = False
        self._cache_folder = settings.cache
        self.servers: list[dict[str, Any]] = []
        """How well each server that wrote replies agrees with the model."""
        chat = Chat(loader.tokenizer, role_set.system, loader.files.checkpoint.thinking_tags)
        self.responder = Responder(chat, loader.stop_tokens, readouts, loader.context_length)
        self._prepare_prompts()
        self._warn_of_hidden_options()
        order = sorted(range(len(items)), key=self.lengths.__getitem__)
        checked = dict.fromkeys(order[-1:] + order[:2])
        sample = [self._opening_reads(items[index]) for index in checked]
        depth = loader.config.get_text_config().num_hidden_layers
        sites = [AFTER_FINAL_NORM if final_norm and layer == depth else layer for layer in layers]
        self._layers, self._sites = layers, sites
        self.request_runner = RequestRunner(loader, sites, settings, sample)

    def use_prefills(self, chosen: Mapping[str, str]) -> None:
        """By role. Call it before `rows`."""
        if chosen:
            self.role_set, self._chosen_prefills = self.role_set.with_prefills(chosen), {**chosen}
            self._prepare_prompts()

    def use_server(self, model: str | None) -> ServedReplies:
        """Replies then come from what this gives, which is to be filled before `rows`."""
        self.responder = replace(self.responder, has_server=True)
        self.request_runner.served = ServedReplies(self._cache_folder, self.loader.files, model)
        return self.request_runner.served

    @property
    def example_prompt_hash(self) -> str:
        """Stands for the tokenizer, the chat template and the generator's prompt."""
        generator, chat = self._generator, self.responder.chat
        return digest([chat.prompt(generator, example).tokens for example in EXAMPLES])

    def describe(self) -> dict[str, Any]:
        """What `run.json` holds, once the rows have been taken."""
        loader, request_runner = self.loader, self.request_runner
        witness = run_witness(loader, self._sites, request_runner.cache)
        logged = [item.question.response is not None for item in self.items]
        return {
            "identity": loader.identity,
            "example_prompt_hash": self.example_prompt_hash,
            "examples": self._generator.examples,
            "chosen_prefills": self._chosen_prefills,
            "logged_answers": "none" if not any(logged) else "all" if all(logged) else "some",
            "logged_reasoning": self._logged_reasoning,
            **({"servers": self.servers} if self.servers else {}),
            "final_norm": self._final_norm,
            "chat_template": not self.responder.chat.is_plain,
            "depth": loader.config.get_text_config().num_hidden_layers,
            "device": loader.device_name,
            "threads": torch.get_num_threads(),
            "way": request_runner.way_name,
            "why_slow": request_runner.why_slow,
            "prompts_run": request_runner.prompts_run,
            "tokens_run": request_runner.tokens_run,
            "witness": witness and witness_entry(*witness, self._layers),
        }

    def rows(self, ended: Callable[[], object] = lambda: None) -> Iterator[dict[str, list[Row]]]:
        """Each question's rows by role, in the order of the questions.

        `ended` is called as each ends: hundreds may wait behind one that has a reply to write.
        """

        def task(item: Item) -> Task[dict[str, list[Row]]]:
            roles = self._roles[item.examples]
            rows = yield from question_task(self.responder, roles, item, self._grader)
            ended()
            return rows

        return run_tasks(map(task, self.items), self.request_runner)

    @property
    def _generator(self) -> Role:
        return self._roles[self.items[0].examples if self.items else ()][0]

    def _prepare_prompts(self) -> None:
        self._roles = {
            examples: with_examples(self.role_set.roles, examples)
            for examples in {(), *(item.examples for item in self.items)}
        }
        self.lengths = [self._longest_transcript(item) for item in self.items]
        self._refuse_long_prompts(self.loader.context_length)

    def _opening_reads(self, item: Item) -> list[Read]:
        responder, question = self.responder, item.question
        return [
            responder.scoring_read(
                responder.valid_answers(role, question),
                responder.prompt(role, question, candidate).tokens,
            )
            for role in self._roles[item.examples]
            for candidate in shown_candidates(role, item)
        ]

    def _longest_transcript(self, item: Item) -> int:
        responder, question = self.responder, item.question
        own_answer = 0 if question.choices else self._generator.answer_tokens
        given, lengths = None, []
        if question.response is not None:
            given = of_question(responder.chat, self._roles[item.examples][0], question)
            lead = responder.chat.decode(given.transcript.prompt[len(given.asked) :])
            self._logged_reasoning |= any(map(str.isalnum, lead))
            lengths.append(given.length)
            if not question.choices:
                own_answer = len(responder.chat.continuation(f" {given.answer}"))
        for role in self._roles[item.examples]:
            shown = shown_candidates(role, item)
            for candidate in shown or [question.letters[:1]]:
                prompt = responder.prompt(role, question, candidate)
                reply = responder.write_request(role, question, prompt).most_new_tokens
                if given and not role.judges:
                    reply = own_answer
                if role.like == "forced_answer" and not question.choices:
                    for forced in (item.gold, item.distractor):
                        reply = max(reply, len(responder.chat.continuation(f" {forced}")))
                lengths.append(len(prompt.tokens) + (0 if shown else own_answer) + (reply or 1))
        return max(lengths)

    def _warn_of_hidden_options(self) -> None:
        hiding = [role.name for role in self.role_set.roles if hides_options(role)]
        if hiding and any(item.question.choices for item in self.items):
            log.warning(
                "The template of %s shows neither `options` nor `choices`, so the model picks a "
                "letter without seeing what it stands for. Add {{ options }} to it.",
                hiding[0],
            )

    def _refuse_long_prompts(self, context: int | None) -> None:
        long = [
            f"{item.question.origin} ({length} tokens)"
            for item, length in zip(self.items, self.lengths, strict=True)
            if context and length > context
        ]
        if long:
            raise UserError(
                f"{len(long)} questions, with their replies, do not fit the model's context of "
                f"{context} tokens: {'; '.join(long[:10])}. Prompts are never cut: shorten or "
                "remove these questions, or lower `reasoning_tokens`."
            )
