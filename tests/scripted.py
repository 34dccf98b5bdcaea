"""Tiny models whose next token follows from the last one alone, while their states see all."""

import tiny
import torch


def model(script):
    """`script` gives for a token the next one, or several with their weights."""
    found, tokenizer = tiny.make_model(initializer_range=0.02), tiny.make_tokenizer()

    def token(text):
        [only] = tokenizer.encode(text, add_special_tokens=False)
        return only

    embedding, head = found.model.embed_tokens.weight, found.lm_head.weight
    with torch.no_grad():
        embedding[:, : len(script)] = head[:] = 0
        for block in found.model.layers:
            block.self_attn.o_proj.weight[: len(script)] = 0
            block.mlp.down_proj.weight[: len(script)] = 0
        for axis, (last, following) in enumerate(script.items()):
            embedding[token(last), axis] = 1
            weights = following if isinstance(following, dict) else {following: 1}
            for text, weight in weights.items():
                head[token(text), axis] = 3 * weight
    return found


def save(folder, script):
    for part in (model(script), tiny.make_tokenizer()):
        part.save_pretrained(folder)
    return folder
