import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import tiny
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import linear

from roleprobe.engine import cpu_kernels
from roleprobe.engine.cpu_kernels import CpuKernels


def normal(seed, *shapes):
    random = torch.Generator().manual_seed(seed)
    return [torch.randn(shape, generator=random) for shape in shapes]


@given(st.integers(0, 99), st.integers(1, 200), st.booleans(), st.booleans(), st.booleans())
def test_a_product_equals_numpys_in_any_layout(seed, rows, transposed, biased, intel):
    wide, weight, bias = normal(seed, (2, rows, 48), (24, 24), (24,))
    hidden, weight = wide[..., ::2], weight.T if transposed else weight
    with CpuKernels(), patch.object(cpu_kernels, "MKL_IS_FASTER", intel):
        found = linear(hidden, weight, bias=bias if biased else None)
    expected = hidden.double().numpy() @ weight.numpy().T + biased * bias.numpy()
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("native", [False, True])
def test_a_bfloat16_product_is_rounded_once(monkeypatch, native):
    monkeypatch.setattr(cpu_kernels, "FAST_BFLOAT16", native)
    hidden, weight, bias = (t.bfloat16() for t in normal(0, (200, 512), (16, 512), (16,)))
    with CpuKernels():
        found = linear(hidden, weight, bias)
    assert found.dtype == torch.bfloat16
    exact = linear(hidden.double(), weight.double(), bias.double())
    torch.testing.assert_close(found.double(), exact, rtol=2**-8, atol=1e-4)


def test_bfloat16_counts_as_fast_only_with_its_instructions():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    assert bool(flags & {"avx512_bf16", "amx_bf16"}) == cpu_kernels.FAST_BFLOAT16


def test_a_packed_pass_leaves_out_the_work_that_nobody_reads(llama, tmp_path, monkeypatch):
    monkeypatch.setattr(cpu_kernels, "MKL_IS_FASTER", False)
    run = tiny.session(llama, tmp_path, tiny.items(20), batch_tokens=10_000)
    hooked = run.request_runner.way.hooked
    with torch.profiler.profile(record_shapes=True) as profile:
        widths = []
        hooked.last_block.mlp.down_proj.register_forward_pre_hook(
            lambda _, arguments: widths.append(arguments[0].shape[1])
        )
        tiny.every_row(run)
    assert sum(widths) == run.request_runner.prompts_run < run.request_runner.tokens_run / 4
    events = profile.events()
    shapes = [e.input_shapes for e in events if e.name == "aten::scaled_dot_product_attention"]
    pairs = sum(query[2] * key[2] for query, key, *_ in shapes) / hooked.config.num_hidden_layers
    assert 0 < pairs < run.request_runner.tokens_run**2 / 3
    assert any("mkldnn" in event.name for event in events) == cpu_kernels.HAS_ONEDNN


FIRST_COSINES = """
import os, numpy, roleprobe.engine.hooked_model, torch

angles = torch.from_numpy(numpy.arange(12_800, dtype="float32") / 100)
for _ in range(300):
    if not (child := os.fork()):
        torch.ones(64, 64) @ torch.ones(64, 64), torch.ones(100_000) * 2
        os._exit(not torch.equal(angles.cos(), angles.cos()))
    assert os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.slow
def test_the_first_cosines_of_a_process_equal_its_later_ones():
    """Left to a race, about one process in a hundred fails on a Xeon."""
    threads = {"OMP_NUM_THREADS": "2", "MKL_NUM_THREADS": "2"}
    done = subprocess.run(
        [sys.executable, "-c", FIRST_COSINES], env=os.environ | threads, timeout=300
    )
    assert done.returncode == 0
