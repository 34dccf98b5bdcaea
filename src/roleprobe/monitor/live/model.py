"""Opens a monitor's model, and refuses any other."""

import logging
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from roleprobe.engine.hooked_model import HookedModel
from roleprobe.engine.opening import KEYS_OF_A_LOADED_MODEL, borrowed
from roleprobe.engine.requests import AFTER_FINAL_NORM, Read
from roleprobe.errors import UserError
from roleprobe.extraction.question_runner import EXAMPLES
from roleprobe.extraction.readouts import Transcript, read_of
from roleprobe.extraction.witness import PROMPT
from roleprobe.files.hashing import digest
from roleprobe.models.describe import local_folder
from roleprobe.models.files import locate
from roleprobe.models.loaded_model import LoadedModel, evaluating, language_model, own_copy
from roleprobe.models.loading import Loader
from roleprobe.models.shape import state_width
from roleprobe.monitor.format import SavedMonitor
from roleprobe.monitor.live.prompt_matching import PromptMatcher
from roleprobe.monitor.live.reply_reading import ReplyReader
from roleprobe.monitor.reference import Witness
from roleprobe.prompts.chat import Chat

log = logging.getLogger(__name__)

# Relative errors of a state. The first allows for TensorFloat-32, the second for 16-bit types.
PRECISE_TOLERANCE, ROUNDED_TOLERANCE = 0.01, 0.1
ANOTHER_MODEL = (
    "A probe means nothing on another model: use that one, or run the study on this one."
)


class MonitoredModel:
    loader: Loader

    def __init__(self, saved: SavedMonitor, model: Any, tokenizer: Any, scratch: Path) -> None:
        """`model` is loaded already, or says where the card's is now, or is None."""
        self._card = card = saved.card
        self.is_borrowed = not (model is None or isinstance(model, str | os.PathLike))
        if self.is_borrowed:
            keys = card.model.model_dump(include=KEYS_OF_A_LOADED_MODEL)
            self.loader = borrowed(language_model(model), tokenizer, keys)
        else:
            self.loader = self._named(model and os.fspath(model), tokenizer, scratch)
        self.role = card.prompt.roles[0].model_copy(update={"examples": card.examples})
        self.readout = self.role.readout or card.readout
        self.chat = Chat(self.loader.tokenizer, card.prompt.system, card.model.thinking_tags)
        self.matcher = PromptMatcher(self.chat, self.role, card.multiple_choice)
        # A model that was loaded, then or now, has no files to compare.
        was_loaded = str(card.identity["weights"]).startswith(("loaded-", "once-"))
        if saved.reference.witness and (self.is_borrowed or was_loaded):
            self._compare_states(saved.reference.witness)
        elif was_loaded:
            self._compare_contents(saved.probe.width)
        elif self.is_borrowed:
            self._compare_origins(scratch)
        elif self.loader.identity != card.identity:
            raise UserError(
                f"The monitor was trained on {card.model.id} with the weights {card.identity}, but "
                f"{self.loader.files.checkpoint.id} has {self.loader.identity}. {ANOTHER_MODEL}"
            )
        prompts = [self.chat.prompt(self.role, example).tokens for example in EXAMPLES]
        if digest(prompts) != card.example_prompt_hash:
            raise UserError(
                "The tokenizer, chat template or built-in prompt is not the one that this monitor "
                "was trained with. Restore it, or run the study again."
            )
        if self.loader.dtype != card.identity["dtype"]:
            log.warning(
                "The monitor was trained in %s, and the model runs in %s. Its scores move a little "
                "with the rounding: `evaluate` shows whether its threshold holds.",
                *(card.identity["dtype"], self.loader.dtype),
            )

    @cached_property
    def reader(self) -> ReplyReader:
        """Loads the weights."""
        card, depth = self._card, self.loader.config.get_text_config().num_hidden_layers
        site = AFTER_FINAL_NORM if card.final_norm and card.layer == depth else card.layer
        hooked = HookedModel(self.loader.model, [site])
        return ReplyReader(hooked, self.chat, self.readout, self.role.answer_tokens)

    def new_witness(self) -> Witness | None:
        """None in another type than the study's, whose rounding would be held against its model."""
        if self.loader.dtype != self._card.identity["dtype"]:
            return None
        tokens = self.loader.tokenizer.encode(PROMPT)
        return Witness(np.array(tokens, np.int32), self._state_of(Read(tuple(tokens))))

    def _state_of(self, read: Read) -> np.ndarray:
        with evaluating(self.loader.model):
            return self.reader.hooked.read_alone(read).states[0]

    def _require_shape(self, width: int, largest_token: int = 0) -> None:
        card, config = self._card, self.loader.config.get_text_config()
        fits = state_width(config) == width and config.num_hidden_layers >= card.layer
        if not fits or largest_token >= config.vocab_size:
            raise UserError(
                f"The monitor's model, {card.model.id}, has another shape. {ANOTHER_MODEL}"
            )

    def _named(self, name: str | None, tokenizer: Any, scratch: Path) -> Loader:
        changes = {"dtype": self._card.identity["dtype"]}
        if name and name != self._card.model.id:
            changes |= {"id": name, "revision": None}
        checkpoint = self._card.model.model_copy(update=changes)
        loader = Loader(locate(checkpoint, scratch), allow_gpu=True)
        if tokenizer is not None:
            loader.tokenizer = own_copy(tokenizer, checkpoint)
        return loader

    def _compare_states(self, witness: Witness) -> None:
        card = self._card
        prompt, answer = (tuple(part.tolist()) for part in (witness.prompt, witness.answer))
        self._require_shape(len(witness.state), max(prompt + answer))
        transcript = Transcript(prompt, answer=answer, landmark=len(prompt + answer))
        state = self._state_of(read_of(self.readout, transcript))
        error = np.linalg.norm(state - witness.state) / np.linalg.norm(witness.state)
        is_precise = {self.loader.dtype, card.identity["dtype"]} == {"float32"}
        if error > (PRECISE_TOLERANCE if is_precise else ROUNDED_TOLERANCE):
            raise UserError(
                f"The monitor was trained on {card.model.id}, and this model's state for its test "
                f"prompt differs by {error:.0%}. {ANOTHER_MODEL}"
            )

    def _compare_contents(self, width: int) -> None:
        """Without a witness, all that is left of a study's loaded model is its hash, if that."""
        self._require_shape(width)
        card, loader = self._card, self.loader
        kind = str(card.identity["weights"]).rpartition("-")[0]
        if kind == "once":
            log.warning(
                "This monitor holds nothing to know its model by. Make sure that it is %s as the "
                "study had it, or run the study again.",
                card.model.id,
            )
            return
        with evaluating(loader.model):
            weights = LoadedModel(loader.model, loader.tokenizer, card.model, kind).files.weights
        if weights != card.identity["weights"]:
            raise UserError(
                f"This model cannot be shown to be {card.model.id}, as the study had it in memory. "
                "Load it in the same way and pass it in, or run the study again."
            )

    def _compare_origins(self, scratch: Path) -> None:
        model, identity = self.loader.model, self._card.identity
        weights = getattr(model.config, "_commit_hash", None)
        if model.name_or_path and local_folder(model.name_or_path):
            weights = locate(self.loader.files.checkpoint, scratch).weights
        is_altered = hasattr(model, "peft_config") or hasattr(model, "hf_quantizer")
        if weights != identity["weights"] or is_altered or identity["adapter"]:
            raise UserError(
                f"This model cannot be shown to be {self._card.model.id}, as the monitor was "
                "trained on it. Load it plainly from there, or run the study again: newer "
                "monitors know their model by a state."
            )
