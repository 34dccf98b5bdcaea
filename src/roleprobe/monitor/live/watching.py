"""Reads the replies of the caller's own `generate`, as it writes them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import torch
from transformers import LogitsProcessorList

from roleprobe.engine.requests import Tokens
from roleprobe.errors import UserError
from roleprobe.extraction.given_replies import letters_in, of_tokens
from roleprobe.extraction.replies import Row
from roleprobe.monitor.live.recording import Recording
from roleprobe.monitor.live.reply_reading import ReplyReader
from roleprobe.prompts.settings import Role
from roleprobe.questions.question import LETTERS

# With these a reply's tokens do not each come from one step on one row.
OTHER_DECODINGS = (
    *("assistant_model", "prompt_lookup_num_tokens", "assistant_early_exit", "custom_generate"),
    *("penalty_alpha", "dola_layers"),
)
NOT_TEXT = (
    "inputs_embeds",
    "position_ids",
    "pixel_values",
    "pixel_values_videos",
    "input_features",
)
Setting = Callable[[str], Any]


@dataclass(frozen=True)
class Watcher:
    reader: ReplyReader
    role: Role
    stops: Tokens
    options: int
    """The usual number, or 0 for open questions."""

    @contextmanager
    def watching(self, found: Callable[[str, Row], None]) -> Iterator[None]:
        """`found` gets each reply's prompt and row, as a call of `generate` ends."""
        model = self.reader.hooked.model
        own, generate = vars(model).get("generate"), model.generate

        def watched(
            inputs: Any = None,
            generation_config: Any = None,
            logits_processor: Any = None,
            *rest: Any,
            **keys: Any,
        ) -> Any:
            def setting(name: str) -> Any:
                configs = (generation_config, model.generation_config)
                values = (keys.get(name), *(getattr(c, name, None) for c in configs))
                return next((value for value in values if value is not None), None)

            _refuse_other_calls(setting, keys)
            recording = Recording(self.reader.hooked, self._letter_tokens())
            processors = LogitsProcessorList([*(logits_processor or ()), recording])
            with recording.hooks():
                output = generate(inputs, generation_config, processors, *rest, **keys)
            is_bare = isinstance(output, torch.Tensor)
            sequences = output if is_bare else output.sequences
            mask = _prompt_mask(sequences[:, : recording.prompt_length], setting)
            recording.finish(
                sequences, mask, [*keys.values(), *(() if is_bare else output.values())]
            )
            stops = {*self.stops, *_listed(setting("eos_token_id"))}
            start, padding = recording.prompt_length, _listed(setting("pad_token_id"))
            for row, tokens in enumerate(sequences.tolist()):
                written = list(takewhile(lambda token: token not in stops, tokens[start:]))
                # A row that a stop string ended is filled up.
                while written and written[-1] in padding:
                    written.pop()
                found(*self._row(recording, row, tuple(tokens[:start]), tuple(written)))
            return output

        model.generate = watched
        try:
            yield
        finally:
            del model.generate
            if own:
                model.generate = own

    def _letter_tokens(self) -> list[int]:
        letters = LETTERS if self.options else ""
        return [token for letter in letters for token in self.reader.chat.spellings((letter,))[0]]

    def _row(
        self, recording: Recording, row: int, before: Tokens, written: Tokens
    ) -> tuple[str, Row]:
        reader = self.reader
        prompt = reader.chat.tokenizer.decode(list(before), skip_special_tokens=True)
        letters = letters_in(prompt, self.options) if self.options else ""
        reply = of_tokens(reader.chat, self.role, before, written, letters)
        return prompt, reader.row(reply, [recording.reading(row, r) for r in reader.reads(reply)])


def _refuse_other_calls(setting: Setting, keys: Mapping[str, Any]) -> None:
    others = [name for name in (*OTHER_DECODINGS, *NOT_TEXT) if setting(name) is not None]
    others += [name for name in ("num_beams", "guidance_scale") if setting(name) not in (None, 1)]
    if others:
        raise UserError(
            f"A call of `generate` with `{others[0]}` cannot be watched. Use greedy decoding or "
            "sampling on text, or `score` the replies afterwards."
        )
    is_static = getattr(keys.get("cache"), "is_compileable", False)
    if (is_static or "static" in str(setting("cache_implementation"))) and not setting(
        "disable_compile"
    ):
        raise UserError(
            "With a static cache `generate` may compile the model, which hides its states. Pass "
            "`disable_compile=True`, or `score` the replies afterwards."
        )
    if (mask := keys.get("attention_mask")) is not None and not mask[:, -1].all():
        raise UserError(
            "The prompts are padded on the right, so their replies would follow the padding. "
            'Tokenize them with `padding_side="left"`.'
        )


def _prompt_mask(prompts: torch.Tensor, setting: Setting) -> torch.Tensor:
    """The caller's, or the one that `generate` works out."""
    if (mask := setting("attention_mask")) is not None:
        return mask.repeat_interleave(len(prompts) // len(mask), 0)
    padding = set(_listed(setting("pad_token_id"))) - set(_listed(setting("eos_token_id")))
    return prompts != padding.pop() if padding else torch.ones_like(prompts)


def _listed(tokens: Any) -> list[int]:
    return [] if tokens is None else torch.as_tensor(tokens).flatten().tolist()
