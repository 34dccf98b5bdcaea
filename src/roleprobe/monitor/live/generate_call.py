"""The arguments of one call of `generate`, and the calls that cannot be watched."""

from inspect import signature
from typing import Any, NoReturn

import torch
from transformers import DynamicCache, GenerationMixin
from transformers.generation.configuration_utils import ALL_STATIC_CACHE_IMPLEMENTATIONS

from roleprobe.errors import UserError

POSITIONAL = list(signature(GenerationMixin.generate).parameters)[1:]
# With these a reply's tokens do not each come from one pass on one row of the given prompts.
OTHER_DECODINGS = (
    *("assistant_model", "prompt_lookup_num_tokens", "assistant_early_exit", "use_mtp"),
    *("is_assistant", "custom_generate", "penalty_alpha", "dola_layers", "token_healing"),
    *("constraints", "force_words_ids"),
)
NOT_TEXT = (
    *("inputs_embeds", "position_ids", "pixel_values", "pixel_values_videos", "input_features"),
    "mm_encoder_outputs",
)
# Their passes hold pieces of many prompts in one row, and run in a thread of their own.
CONTINUOUS_BATCHING = (
    "generate_batch",
    "continuous_batching_context_manager",
    "init_continuous_batching",
)
CACHE_KEYS = ("cache", "past_key_values", "cache_params")
# `generate` takes "hybrid", which old checkpoints ask for, as its default.
STATIC_CACHES = set(ALL_STATIC_CACHE_IMPLEMENTATIONS) - {"hybrid"}


class GenerateCall:
    def __init__(self, model: Any, arguments: tuple, keys: dict[str, Any]) -> None:
        """Refuses what cannot be watched, before any of it runs."""
        self.keys = dict(zip(POSITIONAL, arguments, strict=False)) | keys
        self._configs = (self.keys.get("generation_config"), model.generation_config)
        self._refuse_other_decodings()
        prompts = self._first_given("inputs", "input_ids")
        if prompts is None:
            refuse("A call of `generate` without `input_ids`")
        self.mask = self._mask_of(prompts)
        if not self.mask[:, -1].all():
            raise UserError(
                "The prompts are padded on the right, so their replies would follow the padding. "
                'Tokenize them with `padding_side="left"`.'
            )
        self._refuse_other_caches(prompts.shape[1])

    def setting(self, name: str) -> Any:
        """As `generate` takes it: from a keyword, the config given, or the model's own."""
        values = (getattr(config, name, None) for config in self._configs)
        return self.keys.get(name, next((value for value in values if value is not None), None))

    def tokens(self, name: str) -> list[int]:
        found = self.setting(name)
        return [] if found is None else torch.as_tensor(found).flatten().tolist()

    def _first_given(self, *names: str) -> Any:
        return next((self.keys[name] for name in names if self.keys.get(name) is not None), None)

    def _mask_of(self, prompts: torch.Tensor) -> torch.Tensor:
        """The caller's, or the one that `generate` works out."""
        if (mask := self.keys.get("attention_mask")) is not None:
            return mask
        padding = set(self.tokens("pad_token_id")) - set(self.tokens("eos_token_id"))
        return prompts != padding.pop() if padding else torch.ones_like(prompts)

    def _refuse_other_decodings(self) -> None:
        for name in (*OTHER_DECODINGS, *NOT_TEXT):
            if self.setting(name) is not None and self.setting(name) is not False:
                refuse(f"A call of `generate` with `{name}`")
        for name in ("num_beams", "guidance_scale"):
            if self.setting(name) not in (None, 1):
                refuse(f"A call of `generate` with `{name}`")
        if self.setting("cache_implementation") == "paged":
            refuse('A call of `generate` with `cache_implementation="paged"`')

    def _refuse_other_caches(self, width: int) -> None:
        cache = self._first_given(*CACHE_KEYS)
        is_static = getattr(cache, "is_compileable", False) and type(cache) is not DynamicCache
        is_static |= self.setting("cache_implementation") in STATIC_CACHES
        if is_static and not self.setting("disable_compile"):
            raise UserError(
                "With a static cache `generate` may compile the model, which hides its states. "
                "Pass `disable_compile=True`, or `score` the replies afterwards."
            )
        if self.mask.shape[1] != width or (cache is not None and cache.get_seq_length() >= width):
            raise UserError(
                "To watch a call that continues a `cache`, pass the whole chat as `input_ids`: the "
                "tokens that the cache holds, and the new ones."
            )


def refuse(what: str, *_: Any, **__: Any) -> NoReturn:
    raise UserError(
        f"{what} cannot be watched. Use `generate` with greedy decoding or sampling on text, or "
        "`score` the replies afterwards."
    )
