"""Activation files: their size, the time to write them, and which flipped bits go unnoticed."""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from transformers import AutoModel

from roleprobe import UserError
from roleprobe.activations.formats import ROWS_PER_GROUP, write_layer
from roleprobe.activations.reading import read_activations

MODEL, LAYER = "HuggingFaceTB/SmolLM2-135M-Instruct", 8
SMALL = Path(__file__).parents[1] / "tests/second_release/study/results/sums/tiny/activations"
FLIPS = 2000

Writer = Callable[[pa.Table, np.ndarray, Path], None]


def write_plainly(rows: pa.Table, vectors: np.ndarray, path: Path, **options: bool) -> None:
    column = pa.FixedSizeListArray.from_arrays(vectors.reshape(-1), vectors.shape[1])
    table = rows.append_column("activation", column)
    pq.write_table(table, path, ROWS_PER_GROUP, compression="zstd", use_dictionary=False, **options)


def states(dtype: torch.dtype) -> np.ndarray:
    """Of 2,048 random tokens."""
    model = AutoModel.from_pretrained(MODEL, dtype=dtype)
    model.layers = model.layers[: LAYER + 1]
    tokens = np.random.default_rng(0).integers(model.config.vocab_size, size=(8, 256))
    with torch.no_grad():
        found = model(torch.tensor(tokens), output_hidden_states=True, use_cache=False)
    return found.hidden_states[LAYER].float().flatten(0, 1).numpy()


def cost(write: Writer, vectors: np.ndarray, path: Path) -> str:
    rows, seconds = pa.table({"question_id": range(len(vectors))}), []
    for _ in range(15):
        start = time.process_time()
        write(rows, vectors, path)
        seconds.append(time.process_time() - start)
    return f"{path.stat().st_size / 1e6:.2f} MB in {min(seconds) * 1e3:.0f} ms"


def flipped(write: Writer, path: Path) -> Counter[str]:
    """In a small file, of which the footer is a large part."""
    rows, vectors = read_activations(SMALL / "generator/layer1.parquet")
    write(rows, vectors, path)
    whole, outcomes = path.read_bytes(), Counter[str]()
    for bit in np.random.default_rng(0).choice(8 * len(whole), FLIPS, replace=False):
        content = bytearray(whole)
        content[bit // 8] ^= 1 << bit % 8
        path.write_bytes(content)
        try:
            found = read_activations(path)
        except UserError:
            outcomes["refused"] += 1
        else:
            is_same = found[0].equals(rows) and np.array_equal(found[1], vectors)
            outcomes["harmless" if is_same else "wrong"] += 1
    return outcomes


if __name__ == "__main__":
    writers: dict[str, Writer] = {"zstd alone": write_plainly, "roleprobe": write_layer}
    with TemporaryDirectory() as folder:
        file = Path(folder, "layer.parquet")
        for dtype in (torch.bfloat16, torch.float32):
            vectors = states(dtype)
            print(dtype, {name: cost(write, vectors, file) for name, write in writers.items()})
        writers["page checksums alone"] = partial(write_plainly, write_page_checksum=True)
        for name, write in writers.items():
            print(name, dict(flipped(write, file)))
