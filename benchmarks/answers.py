"""Whether the letter that a study records is the token that greedy decoding writes first.

Plain `generate` checks the study's own pass: on every question, or with `--tiny` on ten.
"""

from argparse import Namespace
from collections.abc import Iterator
from copy import deepcopy
from itertools import groupby, takewhile

import torch

from roleprobe import load_questions
from roleprobe.engine.hooked_model import HookedModel
from roleprobe.engine.opening import opened
from roleprobe.extraction.question_runner import QuestionRunner
from roleprobe.extraction.study_rows import study_rows
from roleprobe.prompts.settings import Prompts, RoleSet
from roleprobe.questions.selection import items_of


def main(args: Namespace) -> None:
    items = items_of(load_questions(args.source, questions=args.questions))
    # The other roles have no say in the generator's prefill or answer.
    generator = RoleSet(system=None, roles=RoleSet.of(Prompts()).roles[:1])
    with opened(args.model, None, None, {"dtype": args.dtype}) as (loader, settings):
        runner = QuestionRunner(loader, generator, items, [1], ["before_answer"], settings)
        rows = [found["generator"][0].columns for found in study_rows(runner, items)]
    # Where text comes before the answer, `greedy_token` is not the reply's first.
    same = sum(not r["reasoning"] and r["greedy_token"].strip() == r["answer"] for r in rows)
    print(
        f"{args.model}, {loader.dtype}, prefill {runner.role_set.roles[0].prefill!r}: the recorded "
        f"answer is the greedy token for {same} of {len(rows)} questions.",
        flush=True,
    )
    checked = rows[:10] if args.tiny else rows
    prompts = [loader.tokenizer.encode(row["prompt"], add_special_tokens=False) for row in checked]
    tokens = dict(first_tokens(loader.model, prompts))
    same = sum(
        loader.tokenizer.decode(tokens[tuple(prompt)]).strip() == row["answer"]
        for row, prompt in zip(checked, prompts, strict=True)
    )
    print(f"Plain `generate` writes it for {same} of {len(checked)}.")


def first_tokens(model, prompts: list[list[int]]) -> Iterator[tuple[tuple[int, ...], int]]:
    # The system prompt is half of a short question's tokens, so it is run once.
    columns = zip(*(prompt[:-1] for prompt in prompts), strict=False)
    start = [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
    with torch.no_grad():
        started = model(torch.tensor([start], device=model.device), use_cache=True)
    kept = HookedModel.cache_of(started)
    for _, equally_long in groupby(sorted(prompts, key=len), len):
        ids, cache = torch.tensor(list(equally_long), device=model.device), deepcopy(kept)
        cache.batch_repeat_interleave(len(ids))
        keys = {"attention_mask": torch.ones_like(ids), "max_new_tokens": 1, "do_sample": False}
        for *prompt, token in model.generate(ids, past_key_values=cache, **keys).tolist():
            yield tuple(prompt), token
