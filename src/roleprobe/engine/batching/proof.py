"""Whether a way is exact for an architecture, found by trying it on a float32 miniature.

A check on the real weights cannot stand in for this. 16-bit rounding hides small errors, and a
sample of prompts may never reach a window's end.
"""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from random import Random
from typing import NamedTuple

import torch
import transformers

from roleprobe.engine.batching.agreement import EXACT_TOLERANCE, WAYS, ReadAgreement, difference
from roleprobe.engine.batching.miniature import miniature
from roleprobe.engine.hooked_model import HookedModel
from roleprobe.engine.requests import Read, Tokens, Write, Written
from roleprobe.engine.writing.local import LocalWriter
from roleprobe.files.atomic import write_text
from roleprobe.files.hashing import digest, file_digest
from roleprobe.models.hub_kernels import without_hub_kernels
from roleprobe.models.memory import BatchLimit, is_out_of_memory
from roleprobe.models.shape import shareable_length

Trial = Callable[[HookedModel, str], float]
"""A way's error on a miniature, all of whose layers are read."""
FOLDER = "proofs"
MASKED_ATTENTION = ("sdpa", "eager")
# Of a shared head, each question's stem, and its endings. Prompts fall on both sides of the
# miniature's windows and of the length at which it rescales, and together they pass its context.
HEAD, STEMS, ENDINGS = 4, (44, 31, 20, 5), (1, 3, 13)
REPLY_LENGTHS = (2, 9, 4, 14)


class Fault(NamedTuple):
    reason: str
    is_shown: bool = True
    """Otherwise the way could not be tried."""


_FOUND: dict[str, Fault | None] = {}


class Proof:
    def __init__(self, hooked: HookedModel, cache: Path | None = None) -> None:
        """Answers are kept for the life of the process, and in the folder `cache`."""
        self._kind, self._config = type(hooked.model), hooked.model.config
        self._attention, self._cache = hooked.config._attn_implementation, cache
        self._on_card = hooked.on_card

    def fault(self, trial: Trial, way: str) -> Fault | None:
        if way == "tree" and self._attention not in MASKED_ATTENTION:
            # Not tried, and not switched: other threads may be running the model.
            cure = 'load the model with `attn_implementation="sdpa"`'
            return Fault(f"{self._attention} cannot take its mask (for that, {cure})")
        key = digest(self._subject, _source_of(trial), trial.__name__, way)
        path = self._cache and self._cache / FOLDER / f"{key}.json"
        if path:
            with suppress(OSError, ValueError, TypeError):
                kept = json.loads(path.read_bytes())
                return None if kept == "exact" else Fault(**kept)
        if key not in _FOUND:
            _FOUND[key] = self._tried(trial, way)
        fault = _FOUND[key]
        if path and (not fault or fault.is_shown):
            # A cache that cannot be written costs only the time of another proof.
            with suppress(OSError):
                write_text(path, json.dumps(fault._asdict() if fault else "exact"))
        return fault

    @cached_property
    def _subject(self) -> list[object]:
        keys = self._config.to_dict() | {"_name_or_path": None, "dtype": None}
        versions = [transformers.__version__, torch.__version__]
        setting = [self._attention, self._on_card, torch.backends.mkldnn.matmul.fp32_precision]
        return [str(self._kind), repr(sorted(keys.items())), *versions, *setting]

    def _tried(self, trial: Trial, way: str) -> Fault | None:
        with (
            without_hub_kernels("The miniature"),
            torch.autocast("cpu", enabled=False),
            torch.device("cpu"),
        ):
            try:
                small = self._miniature
            except Exception as failure:
                return Fault(f"no miniature could be made to try it on ({told(failure)})", False)
            try:
                error = trial(small, way)
            except NotImplementedError as refusal:
                return Fault(str(refusal).partition("\n")[0])
            except Exception as failure:
                if is_out_of_memory(failure):
                    raise
                return Fault(f"on a miniature it fails ({told(failure)})")
        if error <= EXACT_TOLERANCE:
            return None
        return Fault(f"on a miniature it is wrong by {error:.2g}")

    @cached_property
    def _miniature(self) -> HookedModel:
        model = miniature(self._kind, self._config)
        small = HookedModel(model, range(1, model.config.get_text_config().num_hidden_layers + 1))
        # It stays on the CPU, and is tiled as the model itself will be.
        small.on_card = self._on_card
        # Every way is compared with the same plain passes.
        vars(small)["read_alone"] = cache(small.read_alone)
        small.read_alone(made_up_reads()[0][-1])
        return small


def reading(small: HookedModel, way: str) -> float:
    limit = shareable_length(small.config)
    groups = [[read for read in group if len(read.tokens) <= limit] for group in made_up_reads()]
    reads = [read for group in groups for read in group]
    return ReadAgreement(small, [*filter(None, groups)], reads, len(reads)).error(way)


def writing(small: HookedModel, way: str) -> float:
    """Replies that end at different steps: the states seen on the way, and then follow-ups."""
    limit, reader = shareable_length(small.config), WAYS[way](small)
    writes = [
        Write(group[0].tokens, 0, length, (), False, "", "", (), ())
        for group, length in zip(made_up_reads(), REPLY_LENGTHS, strict=True)
        if len(group[0].tokens) + max(REPLY_LENGTHS) <= limit
    ]
    writer = LocalWriter(reader, lambda _: "", BatchLimit(len(writes)), BatchLimit(64), limit)
    replies: dict[Write, Written] = {}
    writer.write(writes, replies.__setitem__)
    reads = [Read(w.tokens + tuple(replies[w].answer), w.answer_budget + 1) for w in writes]
    found = {read: seen for read in reads if (seen := writer.seen(read))}
    assert len(found) == len(writes), "the states of a reply were not kept"
    for batch in reader.batches([Read((*read.tokens, 7, 8), 2) for read in reads], 256):
        found |= zip(batch, reader.run(batch), strict=True)
    return max(difference(seen, small.read_alone(read)) for read, seen in found.items())


def made_up_reads() -> list[list[Read]]:
    """Whole endings are read: a recurrent layer soon forgets what went wrong at a branch."""
    random = Random(0)

    def tokens(count: int) -> Tokens:
        return tuple(random.choices(range(20, 60), k=count))

    head = tokens(HEAD)
    stems = [head + tokens(length) for length in STEMS]
    return [[Read(stem + tokens(n), n, (20, 21)) for n in ENDINGS] for stem in stems]


def told(failure: Exception) -> str:
    first_line = str(failure).strip().partition("\n")[0]
    return f"{type(failure).__name__}: {first_line[:200]}"


@cache
def _source_of(trial: Trial) -> list[str]:
    """A proof holds for the code that it tried: the engine's, and that beside the trial."""
    folders = (Path(__file__).parents[1], Path(inspect.getfile(trial)).parent)
    return [file_digest(path) for folder in folders for path in sorted(folder.rglob("*.py"))]
