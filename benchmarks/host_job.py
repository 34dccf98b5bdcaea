"""One measurement for `host`, of this code or of version 0.2."""

import gc
import json
import logging
import sys
import time

import torch
from torch.overrides import TorchFunctionMode
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig

import roleprobe

DEPTH, NARROW, WIDE, FIRST_QUESTIONS = 7, 8, 4096, 4


class TorchClock(TorchFunctionMode):
    """The time in the model's forward pass and in any other call of torch: a card's share."""

    seconds, _depth = 0.0, 0

    def start(self, *_):
        self.seconds -= 0 if self._depth else time.thread_time()
        self._depth += 1

    def stop(self, *_):
        self._depth -= 1
        self.seconds += 0 if self._depth else time.thread_time()

    def __torch_function__(self, func, types, args=(), kwargs=None):
        self.start()
        try:
            return func(*args, **(kwargs or {}))
        finally:
            self.stop()


def stand_in(vocabulary: int, clock: TorchClock):
    """A tiny Llama whose blocks show the wide, 16-bit states of an 8B model."""
    sizes = {"hidden_size": NARROW, "intermediate_size": NARROW, "num_attention_heads": 1}
    config = LlamaConfig(
        vocab_size=vocabulary, num_hidden_layers=DEPTH, max_position_embeddings=8192, **sizes
    )
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    decoder = model.get_decoder()
    for block in decoder.layers:
        block.register_forward_hook(lambda _, __, output: output.repeat(1, 1, WIDE // NARROW))
    for part in [*decoder.layers, decoder.norm]:
        part.register_forward_pre_hook(lambda _, given: (given[0][..., :NARROW], *given[1:]))
    model.register_forward_pre_hook(clock.start)
    model.register_forward_hook(clock.stop)
    model.config.hidden_size = WIDE
    return model


def as_on_a_card(version: str) -> dict:
    if version == "release":
        return {"batch_tokens": 2048}
    from roleprobe.engine import hooked_model, request_runner

    hooked_model.CARDS.add("cpu")
    # The release's work: a random model never writes a letter.
    prompts = {"generator": {"forced_choice": True}, "verifier": {"prefill": ""}}
    return {"batch_tokens": request_runner.GPU_BATCH_TOKENS, "prompts": prompts}


def pairs_of(mask) -> int:
    """The pairs of query and key that a card scores, padding included."""
    tiles = [group.mask for group in getattr(mask, "groups", ())]
    return sum(part.numel() for part in tiles or [mask])


def main(version: str, name: str, source: str, count: str) -> None:
    logging.disable(logging.WARNING)
    clock, tokenizer = TorchClock(), AutoTokenizer.from_pretrained(name)
    model, keys, masks = stand_in(len(tokenizer), clock), as_on_a_card(version), []
    questions = roleprobe.load_questions(source, questions=int(count) + FIRST_QUESTIONS)

    def count_pairs(_, __, inputs: dict) -> None:
        if (mask := inputs.get("attention_mask")) is not None:
            masks.append((mask.shape[2], pairs_of(mask)))

    def seconds(some: list, ladder: bool) -> float:
        """Of all threads, so with the cache's writing, and up to every layer's float32 array."""
        gc.collect()
        masks.clear()
        started = time.process_time() - clock.seconds
        with clock:
            found = roleprobe.extract(
                model, some, tokenizer=tokenizer, layers="all", ladder=ladder, **keys
            )
        for role in found.roles:
            for layer in found.layers:
                found.layer(role, layer)
        assert "tree" in found.record.values()
        return time.process_time() - clock.seconds - started

    model.register_forward_pre_hook(count_pairs, with_kwargs=True)
    figures, few = {}, questions[:FIRST_QUESTIONS]
    # The first call imports. A later one of few questions shows what any call costs.
    seconds(few, True)
    # Else one collection, of all that torch and transformers hold, may fall into either call.
    gc.collect()
    gc.freeze()
    for title, ladder in (("every role", True), ("three roles", False)):
        taken = -seconds(few, ladder) + seconds(questions, ladder)
        queries, pairs = map(sum, zip(*masks, strict=True))
        figures[f"ms a question, {title}"] = 1000 * taken / int(count)
        figures[f"keys a query, {title}"] = pairs / queries
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
