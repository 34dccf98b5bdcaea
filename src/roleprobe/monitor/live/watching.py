"""Reads the replies of the caller's own `generate`, as it writes them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import compress, takewhile
from typing import Any

import torch
from transformers import LogitsProcessorList

from roleprobe.engine.requests import Tokens
from roleprobe.extraction.given_replies import letters_in, of_tokens
from roleprobe.models.threads import wrapped
from roleprobe.monitor.live.answering import Answered
from roleprobe.monitor.live.generate_call import CONTINUOUS_BATCHING, GenerateCall, refuse
from roleprobe.monitor.live.model import MonitoredModel
from roleprobe.monitor.live.recording import Recording
from roleprobe.questions.question import LETTERS, Question


@dataclass(frozen=True)
class Watcher:
    model: MonitoredModel
    options: int
    """The usual number, or 0 for open questions."""
    found: Callable[[Answered], None]
    """Gets each reply, as a call of `generate` ends."""

    @contextmanager
    def watching(self) -> Iterator[None]:
        model = self.model.loader.model
        with ExitStack() as stack:
            stack.enter_context(wrapped(model, "generate", self._generate))
            for name in CONTINUOUS_BATCHING:
                stack.enter_context(wrapped(model, name, partial(refuse, f"`{name}`")))
            yield

    def _generate(self, generate: Callable[..., Any], /, *arguments: Any, **keys: Any) -> Any:
        call = GenerateCall(self.model.loader.model, arguments, keys)
        recording = Recording(self.model.reader.hooked, self._letter_tokens())
        # In front, since one of the caller's may run the model itself.
        processors = LogitsProcessorList([recording, *(call.keys.get("logits_processor") or ())])
        rest = call.keys | {"logits_processor": processors}
        with recording.hooks():
            output = generate(rest.pop("inputs", None), **rest)
        is_bare = isinstance(output, torch.Tensor)
        sequences = output if is_bare else output.sequences
        mask = call.mask.repeat_interleave(len(sequences) // len(call.mask), 0)
        recording.finish(sequences, mask, [*keys.values(), *(() if is_bare else output.values())])
        stops = {*self.model.loader.stop_tokens, *call.tokens("eos_token_id")}
        start, padding = recording.prompt_length, call.tokens("pad_token_id")
        for row, (tokens, seen) in enumerate(zip(sequences.tolist(), mask.tolist(), strict=True)):
            written = list(takewhile(lambda token: token not in stops, tokens[start:]))
            # A row that a stop string ended is filled up.
            while written and written[-1] in padding:
                written.pop()
            self.found(self._answered(recording, row, tuple(tokens[:start]), seen, tuple(written)))
        return output

    def _letter_tokens(self) -> list[int]:
        letters = LETTERS if self.options else ""
        return [token for letter in letters for token in self.model.chat.spellings((letter,))[0]]

    def _answered(
        self, recording: Recording, row: int, padded: Tokens, seen: list[int], written: Tokens
    ) -> Answered:
        model, asked = self.model, tuple(compress(padded, seen))
        text = model.chat.tokenizer.decode(
            list(asked), skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        letters = letters_in(text, self.options) if self.options else ""
        reply = of_tokens(model.chat, model.role, padded, written, letters)
        readings = [recording.reading(row, read) for read in model.reader.reads(reply)]
        prompt = model.matcher.other_prompt(asked, asked + reply.transcript.prompt[len(padded) :])
        return Answered(Question(text), model.reader.row(reply, readings), prompt)
