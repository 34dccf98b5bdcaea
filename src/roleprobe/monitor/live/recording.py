"""What one call of `generate` computes anyway, kept step by step."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import torch

from roleprobe.engine.batching.proof import Proof, writing
from roleprobe.engine.hooked_model import HookedModel
from roleprobe.engine.readings import TOP_TOKENS, require_finite
from roleprobe.engine.requests import NextToken, Read, Reading
from roleprobe.errors import UserError
from roleprobe.models.loaded_model import evaluating
from roleprobe.models.shape import shareable_length
from roleprobe.models.threads import after_forward


class Recording:
    """A logits processor that changes nothing. `generate` calls it once after each of its steps.

    Nothing leaves its device until the end, so a GPU never waits for the host. The caller's tokens
    may be on another device than the model's states and logits.
    """

    def __init__(self, hooked: HookedModel, letter_tokens: Sequence[int]) -> None:
        self._hooked, self._letter_tokens = hooked, list(letter_tokens)
        self._letter_index = hooked.tensor(self._letter_tokens).long()
        self._latest: dict[str, Any] = {}
        self._probabilities: torch.Tensor | None = None
        self._states: list[torch.Tensor] = []
        self._figures: list[torch.Tensor] = []
        self._top_tokens: list[torch.Tensor] = []
        self._chosen: list[torch.Tensor] = []
        self._cache: Any = None
        self.prompt_length = 0

    @contextmanager
    def hooks(self) -> Iterator[None]:
        def keep_state(_: Any, __: Any, output: Any) -> None:
            hidden = output if isinstance(output, torch.Tensor) else output[0]
            self._latest["state"] = self._hooked.joined(hidden)[:, -1].clone()

        def keep_output(_: Any, __: Any, output: Any) -> None:
            # Not the processor's own argument, which penalties have changed by then.
            self._latest |= {"logits": output.logits[:, -1], "cache": self._hooked.cache_of(output)}

        [site], model = self._hooked.sites, self._hooked.model
        with after_forward(site, keep_state), after_forward(model, keep_output):
            yield

    def __call__(self, ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        self.prompt_length = self.prompt_length or ids.shape[1]
        if len(self._latest) < 3 or ids.shape[1] != self.prompt_length + len(self._states):
            raise UserError(
                "This call of `generate` does not run the model once for each token, so it cannot "
                "be watched. Use greedy decoding or sampling, or `score` the replies afterwards."
            )
        self._note_choice(ids[:, -1])
        self._states.append(self._latest.pop("state"))
        self._cache = self._latest.pop("cache")
        self._probabilities = odds = self._latest.pop("logits").float().softmax(-1)
        top = odds.topk(TOP_TOKENS)
        # The same as `torch.special.entr`, in a third of its time on a CPU.
        entropy = -(odds * odds.clamp(min=1e-30).log()).sum(-1, keepdim=True)
        letters = odds[:, self._letter_index.to(odds.device)]
        self._figures.append(torch.cat([entropy, top.values, letters], 1))
        self._top_tokens.append(top.indices)
        return scores

    def finish(self, sequences: torch.Tensor, mask: torch.Tensor, held: Sequence[Any]) -> None:
        """`mask` is the prompts'. `held` is what the caller has, which is not to be changed."""
        self._note_choice(sequences[:, -1])
        self._sequences, self._mask = self._hooked.tensor(sequences), mask
        self._is_held = any(value is self._cache for value in held)
        figures = torch.stack(self._figures, 1).cpu()
        require_finite(figures)
        self._found = figures.numpy(), torch.stack(self._top_tokens, 1).cpu().numpy()
        self._chances = torch.cat(self._chosen, 1).cpu().numpy()

    def reading(self, row: int, read: Read) -> Reading:
        """`read` starts with the row's prompt, padding included."""
        step = len(read.tokens) - self.prompt_length
        if not read.scored:
            steps = range(step - read.span + 1, step + 1)
            state = torch.stack([self._state(row, at).float().cpu() for at in steps]).mean(0)
            require_finite(state)
            return Reading(state[None].numpy(), None)
        (entropy, *rest), top_tokens = (part[row, step].tolist() for part in self._found)
        known = dict(zip(self._letter_tokens, rest[TOP_TOKENS:], strict=True))
        chances = [known.get(token, self._chances[row, step].item()) for token in read.scored]
        return Reading(np.empty(0), NextToken(chances, top_tokens, rest[:TOP_TOKENS], entropy))

    def _note_choice(self, tokens: torch.Tensor) -> None:
        if self._probabilities is not None:
            index = tokens[:, None].to(self._probabilities.device)
            self._chosen.append(self._probabilities.gather(1, index))

    def _state(self, row: int, step: int) -> torch.Tensor:
        if step < len(self._states):
            return self._states[step][row]
        with evaluating(self._hooked.model):
            if self._one_more_step is not None:
                return self._one_more_step[row]
            tokens = tuple(self._sequences[row][self._whole_mask[row].bool()].tolist())
            return torch.from_numpy(self._hooked.read_alone(Read(tokens)).states[0])

    @cached_property
    def _whole_mask(self) -> torch.Tensor:
        written = torch.ones_like(self._sequences[:, self.prompt_length :])
        return torch.cat([self._mask.to(written), written], 1)

    @cached_property
    def _one_more_step(self) -> torch.Tensor | None:
        """`generate` never runs its last token. None where its cache cannot be continued."""
        cache, config, length = self._cache, self._hooked.config, self._sequences.shape[1]
        if cache is None or length > shareable_length(config):
            return None
        # That way writes on the model's own cache, in left-padded rows, as `generate` does.
        if Proof(self._hooked).fault(writing, "prefix_cache"):
            return None
        if cache.is_compileable or cache.offloading or cache.get_seq_length() != length - 1:
            return None
        cache = copy.deepcopy(cache) if self._is_held else cache
        return self._hooked.step(self._sequences[:, -1:], self._whole_mask, cache).states[:, 0]
