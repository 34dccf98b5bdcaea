"""`roleprobe check`: tries each study of a config on a few questions."""

import json
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
import torch

from roleprobe.cli.login_node import MOST_POLITE_GB, is_login_node, on_a_node
from roleprobe.errors import UserError
from roleprobe.extraction.behaviour import behaviour_warnings, measures
from roleprobe.extraction.prefills import Choice, choose_prefills
from roleprobe.extraction.progress import progress
from roleprobe.extraction.question_runner import QuestionRunner
from roleprobe.extraction.serving import write_replies
from roleprobe.files.hashing import draw
from roleprobe.grading.graders import named_grader
from roleprobe.models.files import locate
from roleprobe.models.loading import Loader
from roleprobe.questions.selection import select_items
from roleprobe.questions.store import Item
from roleprobe.report.replies import server_sentence
from roleprobe.workflow.plan import Plan
from roleprobe.workflow.study import Study

# The cache, and the Parquet files made from it.
STORED_COPIES = 2


def check(
    plan: Plan, count: int, here: bool = False, config_files: Sequence[Path] = ()
) -> Iterator[str]:
    """The lines of the report. What is computed goes into the cache, for the full run."""
    settings = plan.config.extraction
    studies = [study for study in plan.studies.values() if study.prompting == study.variant]
    if on_login_node := is_login_node():
        largest = max((study.needs for study in studies), key=lambda needs: needs.weights_gb(False))
        yield (
            "This looks like a cluster's login node: it has Slurm and no GPU. A check here runs on "
            f"the CPU, with {largest.weights_gb(False):.1f} GB of weights, and its estimates are "
            "for the CPU. To run it on a compute node:\n\n"
            f"  {on_a_node(largest, settings, count, config_files)}"
        )
    items = {name: select_items(dataset.settings) for name, dataset in plan.datasets.items()}
    if on_login_node and largest.weights_gb(False) > MOST_POLITE_GB and not here:
        yield "\nFetching the models' files, since a compute node may have no network."
        for study in studies:
            locate(study.model.checkpoint, settings.cache)
        raise UserError("Nothing was checked. Run the command above, or add --here to run it here.")
    for study in studies:
        yield f"\n=== {study.title} ==="
        files = locate(study.model.checkpoint, settings.cache)
        loader = Loader(files, False) if on_login_node else Loader.on_gpus(files, settings.gpus)
        yield from _check_study(plan, study, loader, items[study.dataset.settings.name], count)


def _check_study(
    plan: Plan, study: Study, loader: Loader, items: list[Item], count: int
) -> Iterator[str]:
    config, readouts = plan.config, plan.readouts(study)
    grader = named_grader(study.dataset.settings.grader)

    def make_runner(asked: Sequence[Item]) -> QuestionRunner:
        reading = (study.model.layers, readouts, config.extraction, config.final_norm)
        return QuestionRunner(loader, study.role_set, asked, *reading, grader)

    # Every prompt of the full run is measured against the context.
    lengths = make_runner(items).lengths
    order = sorted(range(len(items)), key=lambda index: draw("check", index))
    tried = [items[index] for index in order[:count]]
    runner = make_runner(tried)
    if server := study.model.settings.server:
        write_replies(runner, items, server)
    choice = choose_prefills(runner, items)
    runner.use_prefills(choice.prefills)
    started, run_before = time.monotonic(), runner.request_runner.questions_run
    records: dict[str, list[dict]] = {role: [] for role in study.role_set.names}
    with progress(len(tried), study.title) as ended:
        for rows in runner.rows(ended):
            for role, own in rows.items():
                records[role] += [row.columns for row in own]
    finished = time.monotonic()

    shown: dict[str, str] = {}
    for role, found_rows in records.items():
        if found_rows:
            yield from _example(role, found_rows[0], loader, shown)
    found = measures({role: pd.DataFrame(rows) for role, rows in records.items() if rows})
    yield f"\nOn {len(tried)} of {len(items)} questions:"
    for name, value in found.items():
        if value or not name.endswith(("_cut_off", "_no_answer", "_unclear")):
            yield f"  {name.replace('_', ' ')}: {value:.3g}"
    if runner.servers:
        yield f"\n{server_sentence(runner.servers)}"
    yield from _prefills(choice)

    request_runner, needs = runner.request_runner, study.needs
    duration = "not measured, since these questions were cached"
    if request_runner.ready_at and (run := request_runner.questions_run - run_before):
        timed = sum(runner.lengths) * run / len(tried)
        seconds = (finished - max(started, request_runner.ready_at)) * sum(lengths) / timed
        duration = f"about {max(seconds / 60, 1):.0f} min of extraction"
    sites = len(study.model.layers) * len(readouts)
    disk = STORED_COPIES * sites * needs.layer_mb() * len(items) / needs.questions
    yield f"\nThe full run, on {loader.device_name} in {loader.dtype}:"
    if request_runner.way_name:
        yield f"  way: {request_runner.way_name}"
    yield f"  time: {duration}"
    memory = f"about {needs.extraction_mb(loader.on_gpu) / 1000:.1f} GB"
    if loader.on_gpu:
        memory += f", and {torch.cuda.max_memory_allocated() / 1e9:.1f} GB used on the first card"
    yield f"  memory: {memory}"
    yield f"  disk: about {max(disk, 1):,.0f} MB, besides the model"
    warnings = behaviour_warnings(found, len(items))
    if slow := request_runner.why_slow:
        warnings["slow"] = f"This model takes a slower way, `{request_runner.way_name}`. {slow}"
    yield from (f"\nWarning: {text}" for text in warnings.values())
    if not warnings:
        yield "\nNo warnings."


def _prefills(choice: Choice) -> Iterator[str]:
    if choice.trials:
        yield "\nThe probability on valid answers with each prefill, on the first questions:"
    for role, trial in choice.trials.items():
        names = (json.dumps(prefill) if prefill else "as it is" for prefill in trial)
        figures = (f"{a} {b.probability:.2f}" for a, b in zip(names, trial.values(), strict=True))
        yield f"  {role}: {', '.join(figures)}"
    if choice.prefills:
        yield "\nA run uses these prefills:"
        yield from (f"  {role}: {json.dumps(text)}" for role, text in choice.prefills.items())
    elif choice.trials:
        yield "None is clearly better."


def _example(role: str, row: dict, loader: Loader, shown: dict[str, str]) -> Iterator[str]:
    """`shown` names the role that each text was first printed for."""
    yield f"\n--- {role} ---"
    text = row["prompt"] + row["reasoning"]
    if (first := shown.setdefault(text, role)) != role:
        yield f"The same prompt as {first}."
    else:
        yield from (f"| {line}" for line in text.split("\n"))
    tokens, decode = row["token_ids"] + row["answer_token_ids"], loader.decode
    if row["read_at"] is None:
        yield f"Last token before the answer: {decode(row['token_ids'][-1:])!r}"
    else:
        yield f"Read at the token: {decode([tokens[row['read_at']]])!r}"
    if "top_tokens" in row:
        top = zip(row["top_tokens"], row["top_token_probabilities"], strict=True)
        yield "Top next tokens: " + ", ".join(f"{token!r} {share:.2f}" for token, share in top)
    if row["status"] != "answered":
        yield f"Reply: {row['reply']!r}"
    yield f"Answer: {row['answer']!r} ({row['status']}, label {row['label']})"
