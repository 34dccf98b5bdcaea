"""Plain transformers, as the reference that extraction is compared with."""

import numpy as np
import pytest
import torch

LAYERS = [1, 2, 4]
FINAL_NORMS = ("norm", "ln_f", "norm_f", "final_layer_norm", "embedding_norm")


@torch.no_grad()
def forward(model, tokens):
    """States by layer (from 1, before the final norm) and token, and the next token's odds."""
    decoder = model.get_decoder()
    norm = next(getattr(decoder, name) for name in FINAL_NORMS if hasattr(decoder, name))
    last = []
    with norm.register_forward_pre_hook(lambda _, arguments: last.append(arguments[0])):
        output = model(torch.tensor([list(tokens)]), output_hidden_states=True, use_cache=False)
    states = list(output.hidden_states)[:-1]
    if model.config.model_type == "mamba":
        states = [states[0], *states[:-1]]
    stacked = torch.stack([*states, last[0]])[:, 0].float().numpy()
    return stacked, output.logits[0, -1].float().softmax(-1).numpy()


def relative_error(found, expected):
    return float(
        np.max(np.linalg.norm(found - expected, axis=-1) / np.linalg.norm(expected, axis=-1))
    )


def assert_plain(rows, model, tolerance=1e-4):
    """The rows of a session that reads `LAYERS`."""
    for row in rows:
        before, answer = row.columns["token_ids"], row.columns["answer_token_ids"]
        states, odds = forward(model, before)
        whole = forward(model, before + answer)[0][LAYERS]
        expected = {
            "before_answer": states[LAYERS, -1],
            "answer_token": whole[:, -1],
            "answer_mean": whole[:, -max(len(answer), 1) :].mean(1),
        }
        for readout in expected.keys() & row.states.keys():
            assert relative_error(row.states[readout], expected[readout]) < tolerance
        if "top_token_probabilities" in row.columns:
            top = np.sort(odds)[::-1][:5]
            assert row.columns["top_token_probabilities"] == pytest.approx(top, abs=tolerance)
