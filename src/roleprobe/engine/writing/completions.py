"""A reply as a request to `/v1/completions`, and back. vLLM, SGLang and llama.cpp differ here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel, Field, NonNegativeInt

from roleprobe.engine.reply_progress import Decode, Reply
from roleprobe.engine.requests import NO_TAG, Sampling, Tokens, Write, Written
from roleprobe.errors import UserError

GREEDY = Sampling(0.0, 1.0, 0)
# What is not sent comes from the checkpoint or the server's command line. A server ignores the
# others' names.
NEUTRAL = {
    **{"n": 1, "min_p": 0.0, "presence_penalty": 0.0, "frequency_penalty": 0.0},
    **{"repetition_penalty": 1.0, "ignore_eos": False},
    # llama.cpp would apply the temperature last.
    **{"samplers": ["temperature", "top_k", "top_p"], "repeat_penalty": 1.0, "mirostat": 0},
}
WHOLE_REPLY = {
    **{"return_token_ids": True, "skip_special_tokens": False},
    **{"spaces_between_special_tokens": False},
    **{"include_stop_str_in_output": True, "no_stop_trim": True},
}


class Choice(BaseModel):
    text: str
    finish_reason: str | None = None
    token_ids: list[NonNegativeInt] | None = None
    prompt_token_ids: list[int] | None = None


class Usage(BaseModel):
    prompt_tokens: int
    completion_tokens: int


class Completion(BaseModel):
    choices: list[Choice] = Field(min_length=1, max_length=1)
    usage: Usage

    @property
    def fault(self) -> str | None:
        """Why it is to be asked for again."""
        [choice] = self.choices
        if choice.finish_reason not in ("stop", "length"):
            return f"it ended a reply with `{choice.finish_reason}`"
        if choice.token_ids is not None and len(choice.token_ids) != self.usage.completion_tokens:
            return f"it gave {len(choice.token_ids)} ids for {self.usage.completion_tokens} tokens"
        return None


@dataclass(frozen=True)
class Vocabulary:
    """That of the model that is read."""

    encode: Callable[[str], Tokens]
    decode: Decode
    size: int


@dataclass(frozen=True)
class Received:
    written: Written
    tokens: list[int]
    """All that the server wrote, also past the reply's end."""
    text: str
    has_ids: bool


def request_body(write: Write, model: str) -> dict[str, Any]:
    temperature, top_p, top_k = write.sampling or GREEDY
    has_tags = write.reasoning_budget and write.closer != NO_TAG
    return {
        "model": model,
        "prompt": write.tokens,
        "max_tokens": _most_tokens(write),
        "temperature": temperature,
        "top_p": top_p,
        # SGLang refuses 0.
        "top_k": top_k or -1,
        "seed": write.seed,
        "stop": [write.closer] if has_tags else [],
        "stop_token_ids": write.stops,
        # llama.cpp drops any other special token from the text.
        "preserved_tokens": [write.opener, write.closer] if has_tags else [],
        **NEUTRAL,
        **WHOLE_REPLY,
    }


def received(write: Write, completion: Completion, vocabulary: Vocabulary) -> Received:
    """The reply ends where it would have ended, had it been written here."""
    [choice], usage = completion.choices, completion.usage
    _require_our_prompt(write, completion)
    has_stopped = choice.finish_reason == "stop"
    tokens = choice.token_ids
    if tokens is None:
        tokens = list(vocabulary.encode(choice.text + _dropped_closer(write, choice)))
    if max(tokens, default=0) >= vocabulary.size:
        raise UserError(
            f"The server has another tokenizer: it wrote token {max(tokens)}, and this model has "
            f"{vocabulary.size}. Serve the model that is read, or correct `server.model`."
        )
    reply = Reply(write, vocabulary.decode)
    if not reply.replay(tokens, has_stopped):
        if usage.completion_tokens < _most_tokens(write):
            raise UserError(
                f"The server ended a reply at {usage.completion_tokens} of "
                f"{_most_tokens(write)} tokens, after a prompt of {usage.prompt_tokens}. Raise its "
                "context (vLLM's --max-model-len, SGLang's --context-length, llama.cpp's "
                "--ctx-size, which its slots share) and any limit on a reply, and run again."
            )
        # Tokenised here, the text of a full budget came out shorter.
        reply = Reply(write, vocabulary.decode)
        reply.replay(tokens, True)
        reply.written = replace(reply.written, cut_off=True)
    return Received(reply.written, tokens, choice.text, choice.token_ids is not None)


def _most_tokens(write: Write) -> int:
    """One over the budget, which shows whether a reply that fills it had ended."""
    return (write.reasoning_budget or write.answer_budget) + 1


def _dropped_closer(write: Write, choice: Choice) -> str:
    """Text alone does not show whether the stop string or an end token ended it."""
    is_open = (write.thinking or write.opener in choice.text) and write.closer not in choice.text
    has_closed = write.reasoning_budget and choice.finish_reason == "stop" and is_open
    return write.closer if has_closed else ""


def _require_our_prompt(write: Write, completion: Completion) -> None:
    seen, count = completion.choices[0].prompt_token_ids, completion.usage.prompt_tokens
    if count != len(write.tokens) or seen not in (None, list(write.tokens)):
        raise UserError(
            f"The server changes the prompt: it was sent {len(write.tokens)} token ids, and ran "
            f"{count} that are not the same. It applies a template of its own, or cuts prompts. "
            "Give the URL of vLLM, SGLang or llama.cpp itself, not of a gateway in front of it."
        )
