"""A model's architecture in small: its kinds of layer, short windows and random float32 weights."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import torch
import transformers

from roleprobe.engine.hooked_model import blocks_of
from roleprobe.models.threads import shared


class Lengths(NamedTuple):
    window: int
    """What any large number becomes that has no rule of its own, so no window is overlooked."""
    rescaled_past: int
    """The length past which a model changes its positions, if it does."""
    context: int


SHORT = Lengths(16, 40, 64)
HEADS, FREE_WIDTH, VOCABULARY = 4, 128, 512
LEAST_DEPTH, MOST_PARAMETERS = 3, 200_000_000
# How many of the last blocks use the keys and values of earlier ones.
SHARED_LAYERS = "num_kv_shared_layers"
LAYER_NUMBERS = r"(?<!heads_per_)layers?$|layer_(ids|ind|start|end)|idxs|num_blocks"
# Settings of a block that only say where it stands.
OWN_PLACE = r"layer_(id|ind|num)|idx|num_hidden_layers|source_layer|^store_"
HEAD_SIZES = r"head_?(dim|size)|d_head|dim_head|rotary_dim|kv_channels|mamba_d_ssm|scalar$|section"


def miniature(kind: Any, config: Any, lengths: Lengths = SHORT) -> Any:
    """`kind` is the model's class. Raises whatever transformers does if it cannot be built."""
    with shared("verbosity", _quiet):
        model = _skeleton(kind, config, lengths, None)
        kinds = _kinds_of_block(model)
        depth = _enough(kinds)
        if getattr(text := config.get_text_config(), SHARED_LAYERS, 0):
            depth = 2 * _enough(text.layer_types)
        # A config whose kinds of block change when it is cut stays whole.
        with suppress(Exception):
            cut = _skeleton(kind, config, lengths, depth) if depth < len(kinds) else model
            model = cut if {*_kinds_of_block(cut)} == {*kinds} else model
        return _with_random_weights(model)


def _enough(kinds: list[str]) -> int:
    """The fewest blocks that have every kind, and end as the whole does."""
    depths = range(LEAST_DEPTH, len(kinds))
    enough = (n for n in depths if {*kinds[:n]} == {*kinds} and kinds[n - 1] == kinds[-1])
    return next(enough, len(kinds))


@contextmanager
def _quiet() -> Iterator[None]:
    """Remarks on a miniature's config would read as remarks on the user's."""
    before = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    try:
        yield
    finally:
        transformers.logging.set_verbosity(before)


def _skeleton(kind: Any, config: Any, lengths: Lengths, depth: int | None) -> Any:
    text, keys = config.get_text_config(), config.to_dict()
    small = _shrunk(text, lengths)
    small = _cut(small, text, depth) if depth else small
    if side := next((name for name in config.sub_configs if getattr(config, name) is text), None):
        small = keys | {side: small}
    small.pop("quantization_config", None)
    # The other kernels take no float32.
    attention = "eager" if text._attn_implementation == "eager" else None
    with torch.device("meta"):
        model = kind._from_config(
            type(config).from_dict(small), dtype=torch.float32, attn_implementation=attention
        )
    # The towers for images and sound, which text never enters.
    sides = (type(config), type(text))
    for module in list(model.modules()):
        for name, part in list(module.named_children()):
            if isinstance(part, transformers.PreTrainedModel) and type(part.config) not in sides:
                setattr(module, name, None)
    return model


def _shrunk(config: Any, lengths: Lengths) -> dict[str, Any]:
    """Heads keep their size, to which rotary settings and kernels are tied. There are fewer."""
    keys, width, small = config.to_dict(), config.hidden_size, lengths.window
    heads = keys.get(config.attribute_map.get("num_attention_heads", "num_attention_heads"), 0)
    if heads and width == heads * (keys.get("head_dim") or width // heads):
        new_width = min(width, HEADS * width // heads)
    else:
        new_width = min(width, FREE_WIDTH if heads else 2 * FREE_WIDTH)

    def number(key: str, value: int) -> int:
        rules = {
            "^vocab_size": VOCABULARY,
            "vocab": min(value, VOCABULARY),
            # Sparse activations would leave so little of 16 that a norm magnifies its rounding.
            "^intermediate_size": min(value, FREE_WIDTH),
            "original_max_position|floor": lengths.rescaled_past,
            "max_.*positions?|n_positions|n_ctx|max_seq_len": lengths.context,
            f"{LAYER_NUMBERS}|{HEAD_SIZES}|theta": value,
            # Few heads would give many keys the score 0, and leave the choice among them to chance.
            "index(er)?_n_heads": min(value, 32),
            # Linear attention is slow without its kernels.
            "linear.*heads": min(value, HEADS // 2),
            "mamba_num_heads": keys.get("n_groups") or HEADS,
            # A state-space layer's heads fill a multiple of the width, unless it has its own.
            "mamba_.*heads" if heads else "heads$": (
                value if keys.get("mamba_d_ssm") else max(1, value * new_width // width)
            ),
            "heads?(_per_layer)?$": min(value, HEADS if value >= heads else HEADS // 2),
            "hidden_size$|d_model|n_embd|emb(ed|edding)?_|width": (
                min(value, small) if value % width else value // width * new_width
            ),
        }
        return next((new for rule, new in rules.items() if re.search(rule, key)), min(value, small))

    def shrunk(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: shrunk(str(name), inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [shrunk(key, inner) for inner in value]
        # Small multipliers, made for trained weights, would hide a layer's errors.
        if isinstance(value, float) and "multiplier" in key and "dim" not in key:
            return 1.0 if "attention_multiplier" not in key else value
        return number(key, value) if type(value) is int else value

    return shrunk("", keys)


def _cut(keys: dict[str, Any], config: Any, depth: int) -> dict[str, Any]:
    def cut(key: str, value: Any) -> Any:
        if isinstance(value, list) and len(value) == config.num_hidden_layers:
            return value[:depth]
        if isinstance(value, list) and key.endswith("_layers"):
            return [layer for layer in value if layer < depth]
        if key == SHARED_LAYERS and value:
            return depth // 2
        if key == "per_layer_config" and value:
            return {layer: own for layer, own in value.items() if int(layer) < depth}
        return value

    name = config.attribute_map.get("num_hidden_layers", "num_hidden_layers")
    return {key: cut(key, value) for key, value in keys.items()} | {name: depth}


def _kinds_of_block(model: Any) -> list[str]:
    """Blocks of one kind have the same parts with the same settings, but for their own number."""
    config = model.config.get_text_config()
    types = getattr(config, "layer_types", None)

    def settings(part: Any) -> list[tuple[str, Any]]:
        plain = ((k, v) for k, v in vars(part).items() if isinstance(v, int | str | None))
        return [(key, value) for key, value in plain if not re.search(OWN_PLACE, key)]

    return [
        repr([types and types[number], [(type(part), settings(part)) for part in block.modules()]])
        for number, block in enumerate(blocks_of(model, config.num_hidden_layers))
    ]


@torch.no_grad()
def _with_random_weights(model: Any) -> Any:
    """Not the architecture's own start, whose zeros and small numbers would hide errors."""
    if (count := model.num_parameters()) > MOST_PARAMETERS:
        raise MemoryError(f"it still has {count:,} parameters")
    model.to_empty(device="cpu").tie_weights()
    # A buffer that is left as it is here must not pass for a real one.
    for buffer in (buffers := dict(model.named_buffers())).values():
        buffer.fill_(torch.nan if buffer.is_floating_point() else 0)
    for weight in model.parameters():
        weight._is_hf_initialized = True
    # That leaves the buffers, such as rotary frequencies.
    with torch.random.fork_rng(devices=[]):
        model.initialize_weights()
    random = torch.Generator().manual_seed(0)
    # Those that a checkpoint stores are weights too.
    stored = {n: b for n, b in model.state_dict().items() if n in buffers and b.isnan().any()}
    for name, weight in [*model.named_parameters(), *stored.items()]:
        if weight.ndim < 2 and not name.endswith("bias"):
            weight.uniform_(0.5, 1, generator=random)
        else:
            reach = (3 / max(weight.shape[-2:], default=1)) ** 0.5
            weight.uniform_(-reach, reach, generator=random)
    for module in model.modules():
        # Some leave it to trained weights to scale attention. Random ones would be chaotic.
        if hasattr(module, "scaling") and hasattr(module, "head_dim"):
            module.scaling = module.head_dim**-0.5
    return model.eval()
