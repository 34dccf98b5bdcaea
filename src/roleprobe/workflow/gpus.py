"""This machine's GPUs, found without torch, and shared out among jobs that run side by side."""

import logging
import os
import random
import re
import subprocess
import time
from functools import cache
from typing import NamedTuple

from roleprobe.workflow.liveness import Process, announced

log = logging.getLogger(__name__)
WAIT_SECONDS = 2


class Card(NamedTuple):
    total_gb: float
    free_gb: float


def read_cards() -> dict[str, Card]:
    """By the name that CUDA_VISIBLE_DEVICES takes."""
    query = ["nvidia-smi", "--query-gpu=uuid,memory.total,memory.free"]
    query += ["--format=csv,noheader,nounits"]
    try:
        listing = subprocess.run(query, capture_output=True, text=True, check=True, timeout=30)
        rows = [line.split(", ") for line in listing.stdout.strip().splitlines()]
        cards = {row[0]: Card(float(row[1]) / 1024, float(row[-1]) / 1024) for row in rows}
    except (OSError, subprocess.SubprocessError, ValueError, IndexError):
        return {}
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if allowed is None or not cards:
        return cards
    known = cards | {str(index): card for index, card in enumerate(cards.values())}
    names = [name for name in allowed.split(",") if name not in ("", "-1")]
    return {name: known.get(name, min(cards.values())) for name in names}


@cache
def visible_gpus() -> dict[str, float]:
    """Each card's memory in GB."""
    return {name: card.total_gb for name, card in read_cards().items()}


def gpus_in_gres(gres: str) -> int:
    """The cards in Slurm's `name[:type][:count]`. `shard` and `mps` are parts of one card."""
    if re.search(r"\bgpu\b", gres):
        count = re.search(r":(\d+)\W*$", gres)
        return int(count[1]) if count else 1
    return 1 if re.search(r"\b(shard|mps)\b", gres) else 0


def claim_gpus(job: Process, count: int, needed_gb: float = 0) -> None:
    """Narrow this process to the `count` emptiest cards that no other job of this folder holds.

    While those that it needs are held, it waits. The claim ends with the job.
    """
    waited = False
    while count and (cards := read_cards()):
        held = _held_by_others(job)
        free = sorted(cards.keys() - held, key=lambda name: (-cards[name].free_gb, name))[:count]
        room = sum(cards[name].free_gb for name in free)
        if not held & cards.keys() or (len(free) == count and room >= needed_gb):
            job._replace(cards=tuple(free)).announce()
            # Of two jobs that claim a card at once, at least one sees the other here.
            if not _held_by_others(job).intersection(free):
                os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(free)
                if room < needed_gb:
                    log.warning(
                        "The emptiest GPUs have %.0f GB free, and the model needs about %.0f. "
                        "Free them, or raise `extraction.gpus`.",
                        room,
                        needed_gb,
                    )
                return
            job.announce()
        if not waited:
            log.info("Waiting for a GPU that another job holds.")
            waited = True
        time.sleep(WAIT_SECONDS * random.uniform(0.5, 1.5))


def _held_by_others(job: Process) -> set[str]:
    """Slurm keeps its own jobs apart, and may give each a card of the same name."""
    return {
        card
        for other in announced()
        if other.cards and other.is_beside(job) and not other.is_known_dead()
        for card in other.cards
    }
