"""Whether the letter that a study records is the token that plain `generate` writes first."""

from argparse import Namespace

from roleprobe import load_questions
from roleprobe.engine.opening import opened
from roleprobe.extraction.question_runner import QuestionRunner
from roleprobe.extraction.study_rows import study_rows
from roleprobe.prompts.settings import Prompts, RoleSet
from roleprobe.questions.selection import items_of

BATCH = 10


def main(args: Namespace) -> None:
    items = items_of(load_questions(args.source, questions=args.questions))
    # The other roles have no say in the generator's prefill or answer.
    generator = RoleSet(system=None, roles=RoleSet.of(Prompts()).roles[:1])
    with opened(args.model, None, None, {"dtype": args.dtype}) as (loader, settings):
        runner = QuestionRunner(loader, generator, items, [1], ["before_answer"], settings)
        rows = [found["generator"][0].columns for found in study_rows(runner, items)]
    model, tokenizer = loader.model, loader.tokenizer
    rows.sort(key=lambda row: row["prompt_length"])
    keys = {"padding": True, "padding_side": "left", "add_special_tokens": False}
    same = 0
    for start in range(0, len(rows), BATCH):
        batch = rows[start : start + BATCH]
        inputs = tokenizer([row["prompt"] for row in batch], return_tensors="pt", **keys)
        output = model.generate(
            **inputs.to(model.device),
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
