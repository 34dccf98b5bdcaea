"""Ten times the questions. The model is tiny, so that any cost of ours would show."""

import resource
import time
from argparse import Namespace
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

from benchmarks.calibration import fit_study
from benchmarks.passes import THREE_ROLES
from benchmarks.setting import sample
from benchmarks.worlds import World
from roleprobe.engine.settings import Extraction
from roleprobe.extraction.export import extract
from roleprobe.models.files import fetch_model
from roleprobe.models.settings import Checkpoint
from roleprobe.probes.settings import Probing
from roleprobe.questions.store import write_items
from roleprobe.statistics.bootstrap import bootstrap
from roleprobe.statistics.settings import Bootstrap


def extraction(folder: Path, count: int) -> tuple[float, float]:
    """CPU seconds, and peak memory in MB."""
    started, settings = time.process_time(), Extraction(cache=folder / f"cache{count}")
    extract(
        folder / f"{count}.parquet",
        folder / "model.json",
        THREE_ROLES,
        layers=[1, 2],
        readouts=["before_answer"],
        part=1,
        parts=1,
        fingerprint="none",
        settings=settings,
        out=folder / f"out{count}",
    )
    return time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def analysis(count: int) -> float:
    planted = World("shared").sample(count, 0)
    started = time.process_time()
    roles, fits = fit_study(planted, Probing())
    dict(bootstrap([roles], fits, Bootstrap()).tallies)
    return time.process_time() - started


def main(args: Namespace) -> None:
    with TemporaryDirectory() as scratch:
        folder, tokenizer = Path(scratch), AutoTokenizer.from_pretrained(args.model)
        sizes = {"hidden_size": 128, "intermediate_size": 256, "num_attention_heads": 2}
        model = LlamaForCausalLM(
            LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=2, **sizes)
        )
        for part in (model, tokenizer):
            part.save_pretrained(folder / "model")
        fetch_model(Checkpoint(id=str(folder / "model")), folder, folder / "model.json")
        found = []
        for count in (250, 2500):
            write_items(sample(args.source, count), folder / f"{count}.parquet")
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                found.append(fresh.submit(extraction, folder, count).result())
    (small, small_memory), (large, large_memory) = found
    print(f"extraction, 250 to 2,500 questions: {large / small:.1f} times the time")
    print(f"extraction's peak memory: {small_memory:.0f} MB, then {large_memory:.0f} MB")
    print(
        f"analysis, 1,000 to 10,000 questions: "
        f"{analysis(10_000) / analysis(1000):.1f} times the time"
    )
