"""What a server's trial shows for quantised copies and for other models. Needs llama.cpp."""

from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.setting import open_model, sample
from roleprobe.engine.settings import Extraction
from roleprobe.extraction.question_runner import QuestionRunner
from roleprobe.extraction.serving import UnusableRepliesError, write_replies
from roleprobe.models.settings import Server
from roleprobe.prompts.settings import Prompts, RoleSet
from tests import llama_cpp

SMALL, LARGER = (f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("135M", "360M"))
SERVED = [(SMALL, "Q8_0", ()), (SMALL, "Q4_0", ()), (SMALL, "Q8_0", (14, 15)), (LARGER, "Q8_0", ())]


def main(_: Namespace) -> None:
    items = sample("facts", 8)
    generator = {"reasoning_tokens": 48, "forced_choice": True}
    role_set = RoleSet.of(Prompts.model_validate({"generator": generator}))
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        loader, layers = open_model(SMALL, "auto", folder)
        for number, (name, kind, swapped) in enumerate(SERVED):
            weights = open_model(name, "auto", folder)[0].files.folder
            reading = (layers[:1], ["before_answer"], Extraction(cache=folder / str(number)))
            runner = QuestionRunner(loader, role_set, items, *reading)
            served = llama_cpp.write_gguf(weights, folder / "model.gguf", kind, swapped)
            with llama_cpp.serving(served) as url:
                try:
                    write_replies(runner, items, Server(url=url))
                    outcome: object = runner.servers
                except UnusableRepliesError as refusal:
                    outcome = refusal
            print(f"{name}, {kind}, blocks swapped: {swapped}. {outcome}", flush=True)
