from functools import cache
from random import Random

import pytest
import tiny
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast

from roleprobe.prompts import encoding
from roleprobe.prompts.chat import Chat
from roleprobe.prompts.encoding import Encoded, Encoder
from roleprobe.prompts.settings import Prompts, RoleSet
from roleprobe.questions.question import Question

PIECES = ["a", "b", "ab", " a", " b", " a", " ba", " ", "\n", "1", "'s", ".", "é", "<e>"]
WORDS = r"'s|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
BYTES = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
SPLITTERS = {
    "gpt2": pre_tokenizers.ByteLevel(add_prefix_space=False),
    "prefix_space": pre_tokenizers.ByteLevel(add_prefix_space=True),
    "llama3": pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(WORDS), "isolated"), BYTES]),
    "across_words": BYTES,
    "sentencepiece": pre_tokenizers.Metaspace(prepend_scheme="first", split=False),
}
ROLES = RoleSet.of(Prompts(), ladder=True).roles


def text_of(random, count):
    return "".join(random.choices(PIECES, k=count))


@cache
def trained(name):
    backend, random = Tokenizer(models.BPE()), Random(0)
    backend.pre_tokenizer = SPLITTERS[name]
    trainer = trainers.BpeTrainer(vocab_size=80, special_tokens=["<e>"], show_progress=False)
    backend.train_from_iterator([text_of(random, 30) for _ in range(200)], trainer)
    return backend.to_str()


def tokenizer_of(name):
    return PreTrainedTokenizerFast(tokenizer_object=Tokenizer.from_str(trained(name)))


def whole(tokenizer, text):
    return tuple(tokenizer.encode(text, add_special_tokens=False))


def watch_quick_texts(monkeypatch):
    quickly, texts = Encoder._quickly, []
    monkeypatch.setattr(Encoder, "_quickly", lambda e, text: texts.append(text) or quickly(e, text))
    return texts


@pytest.mark.parametrize("name", SPLITTERS)
def test_the_proof_alone_gives_the_ids_of_the_whole_text(name, monkeypatch):
    monkeypatch.setattr(encoding, "JOINS_CHECKED", 0)
    tokenised, joined = watch_quick_texts(monkeypatch), 0
    tokenizer, random = tokenizer_of(name), Random(1)
    encoder = Encoder(tokenizer)
    for _ in range(1000):
        stem = text_of(random, 20)
        earlier, text = (stem + text_of(random, random.randrange(5)) for _ in range(2))
        found = encoder.encode(text, Encoded(earlier, whole(tokenizer, earlier)))
        assert found == whole(tokenizer, text)
        joined += text not in tokenised[-1:]
    assert joined > 200


@pytest.mark.parametrize("far", ["added token", "normaliser"])
def test_a_tokenizer_that_looks_far_ahead_gets_whole_texts(far):
    tokenizer, earlier, text = tokenizer_of("gpt2"), "ab ab ab a b.", "ab ab ab a b1"
    if far == "added token":
        tokenizer.add_tokens(["a b1"])
    else:
        tokenizer.backend_tokenizer.normalizer = normalizers.Replace(Regex("a(?=.*1)"), "b")
    encoder, like = Encoder(tokenizer), Encoded(earlier, whole(tokenizer, earlier))
    for _ in range(2 * encoding.JOINS_CHECKED):
        assert encoder.encode(text, like) == whole(tokenizer, text)


def prompts_of(chat_for, question):
    shown = {True: question.letters or ["it", "/odd"], False: [""]}
    return [chat_for().prompt(role, question, c) for role in ROLES for c in shown[role.judges]]


def test_a_question_is_rendered_and_tokenised_whole_only_once(monkeypatch):
    tokenizer, tokenised, rendered = tiny.make_tokenizer(), watch_quick_texts(monkeypatch), []
    chat, render = Chat(tokenizer, "Be right."), tokenizer.apply_chat_template
    for item in tiny.items(3):
        prompts_of(lambda: chat, item.question)
    tokenizer.apply_chat_template = lambda *a, **k: rendered.append(a) or render(*a, **k)
    found = prompts_of(lambda: chat, Question("How much is this? " * 20, ("one", "2", "3", "4")))
    assert len(rendered) == sum("How much" in text for text in tokenised) == 1
    assert all(prompt.tokens == whole(tokenizer, prompt.text) for prompt in found)


@pytest.mark.parametrize("seed", range(3))
def test_a_chat_template_may_act_on_what_the_turn_says(seed):
    acting = "{% for word in ('/odd', 'Reply') if word in messages[0].content %}!{% endfor %}"
    tokenizer = tiny.make_tokenizer(acting + tiny.TEMPLATE.replace("m.content", "m.content | trim"))
    chat = Chat(tokenizer, None)
    texts = ("Which?", "Which one?", "Which /odd one?", " Which?")
    questions = [Question(text, choices) for text in texts for choices in ((), "xy", "xyz")]
    for question in Random(seed).sample(questions, len(questions)):
        fresh = prompts_of(lambda: Chat(tokenizer, None), question)
        assert prompts_of(lambda: chat, question) == fresh
