"""Between text and tokens: where a piece of a prompt ends, and how an answer is put in."""

from bisect import bisect_left
from functools import lru_cache
from itertools import accumulate

from roleprobe.engine.requests import Tokens, shared_length
from roleprobe.errors import UserError
from roleprobe.prompts.chat import Chat, Prompt
from roleprobe.prompts.encoding import Encoded
from roleprobe.prompts.settings import Role
from roleprobe.prompts.templates import CANDIDATE_VARIABLES, ends_of, user_turn
from roleprobe.questions.question import Question

# What a token decodes to that holds only part of a character.
UNDECODED = "\ufffd"


def landmark_in(chat: Chat, prompt: Prompt, role: Role, question: Question, candidate: str) -> int:
    """How many of the prompt's tokens it takes to spell what the role's readout names."""
    if role.readout == "question":
        ends = ends_of({"question"}, role, question, candidate)[:1]
    else:
        ends = ends_of(CANDIDATE_VARIABLES, role, question, candidate)[-1:]
    turn = user_turn(role, question, candidate)
    start = prompt.text.rfind(turn.strip())
    if ends and start >= 0:
        text = prompt.text[:start] + turn[: ends[0]].lstrip()
        # Where whole tokens spell just this text, nothing need be tokenised.
        pieces = [*map(chat.token_text, prompt.tokens)]
        count = bisect_left([*accumulate(map(len, pieces))], len(text)) + 1
        if "".join(pieces[:count]) == text and not text.endswith(UNDECODED):
            return count
        head = chat.encoder.encode(text, Encoded(prompt.text, prompt.tokens))
        shared = shared_length(head, prompt.tokens)
        if shared == len(head):
            return shared
        # Its last token has merged with what follows, or a control token's spelling was kept text.
        wanted = "".join(chat.decode(head).split())
        for count in range(shared, len(prompt.tokens) + 1):
            if "".join(chat.decode(prompt.tokens[:count]).split()).startswith(wanted):
                return count
    raise UserError(
        f"As {role.name}, on {question.origin}, the {role.readout} cannot be found in the prompt. "
        f"Show it in the template as {{{{ {role.readout} }}}}, or do without that role "
        "(`ladder: false` drops the ladder's)."
    )


def tokens_through(chat: Chat, reply: Tokens, answer: str) -> int:
    """How many of a reply's tokens it takes to give its answer: a closing full stop is no part."""
    if not answer:
        return len(reply)
    return bisect_left(range(len(reply)), True, key=lambda n: answer in chat.decode(reply[:n]))


def spelt_like(chat: Chat, before: Tokens, reply: Tokens, text: str) -> Tokens:
    """`text` after the tokens `before`, led by the white space that leads the model's `reply`."""
    if not text.strip() or text[0].isspace():
        return as_text(chat, text.rstrip())
    # Some tokenizers drop a space that starts what they decode.
    context = chat.decode(before[-4:])
    own = chat.decode(before[-4:] + reply)[len(context) :]
    lead = own[: len(own) - len(own.lstrip())]
    if not own.strip():
        lead = "" if context[-1:].isspace() else " "
    return as_text(chat, lead + text.rstrip())


@lru_cache(1)
def _added_tokens(chat: Chat) -> set[int]:
    return {*chat.tokenizer.get_added_vocab().values()}


def as_text(chat: Chat, text: str) -> Tokens:
    """Where the text spells a control token, its pieces are encoded apart."""
    tokens = chat.continuation(text)
    for token in tokens:
        name = chat.decode([token]).strip()
        if token in _added_tokens(chat) and len(name) > 1 and name in text:
            cut = text.index(name) + 1
            return as_text(chat, text[:cut]) + as_text(chat, text[cut:])
    return tokens
