"""Whether the letter that a study records is the token that plain `generate` writes first."""

from argparse import Namespace
from copy import deepcopy
from itertools import groupby, takewhile

import torch

from roleprobe import load_questions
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
    model, tokenizer = loader.model, loader.tokenizer
    for row in rows:
        row["ids"] = tokenizer(row["prompt"], add_special_tokens=False).input_ids
    rows.sort(key=lambda row: len(row["ids"]))
    # The system prompt is half of a short question's tokens, so it is run once.
    columns = zip(*(row["ids"][:-1] for row in rows), strict=False)
    start = [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
    with torch.no_grad():
        started = model(torch.tensor([start], device=model.device), use_cache=True).cache
    same = 0
    for _, equally_long in groupby(rows, lambda row: len(row["ids"])):
        batch, cache = list(equally_long), deepcopy(started)
        cache.batch_repeat_interleave(len(batch))
        ids = torch.tensor([row["ids"] for row in batch], device=model.device)
        output = model.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            cache=cache,
            max_new_tokens=1,
            do_sample=False,
            return_dict_in_generate=True,
            output_logits=True,
        )
        for row, logits in zip(batch, output.logits[0], strict=True):
            token = tokenizer.decode(logits.argmax())
            same += token.strip() == row["answer"]
            if token.strip() != row["answer"]:
                lead = -logits.topk(2).values.diff().item()
                print(f"{row['answer']!r} from {row['reply']!r}; {token!r} leads by {lead:.3f}")
    print(
        f"{args.model}, {model.dtype}, prefill {runner.role_set.roles[0].prefill!r}: the recorded "
        f"answer is the greedy token for {same} of {len(rows)} questions."
    )
