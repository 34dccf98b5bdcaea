import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import normalizers

from roleprobe.errors import UserError
from roleprobe.prompts.chat import Chat
from roleprobe.prompts.settings import Role
from roleprobe.prompts.templates import check_template
from roleprobe.questions.question import Question

QUESTION = Question("What is 1 plus 1?", ("1", "2"), 1)
GENERATOR = Role(name="generator", like="generator")
CHAT = Chat(tiny.make_tokenizer(), None)


def prompt(chat_template, system=None, **keys):
    chat = Chat(tiny.make_tokenizer(chat_template), system)
    return chat.prompt(GENERATOR.model_copy(update=keys), QUESTION)


@pytest.mark.parametrize("template", [tiny.TEMPLATE, None])
def test_exactly_one_start_token(template):
    found = prompt(template)
    assert (found.tokens[0], found.tokens.count(0)) == (0, 1)
    assert list(found.tokens) == CHAT.tokenizer.encode(found.text, add_special_tokens=False)


@pytest.mark.parametrize(
    "template",
    [
        "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}"
        + tiny.TEMPLATE,
        "{{ messages[-1].content }}",
        None,
    ],
)
def test_a_system_message_survives_a_template_without_that_role(template):
    assert "Be right.\n\nWhat is 1 plus 1?" in prompt(template, "Be right.").text


def test_the_tokens_do_not_depend_on_the_day():
    assert prompt("{{ strftime_now('%d %b %Y') }}" + tiny.TEMPLATE).text.startswith("26 Jul 2024")


def test_a_template_that_always_opens_a_thinking_block():
    template = tiny.TEMPLATE + "{{ '<think>\\n' }}"
    closed, open_ = prompt(template), prompt(template, reasoning_tokens=9)
    assert closed.text.endswith("</think>\n\n") and not closed.thinking
    assert open_.text.endswith("<think>\n") and open_.thinking


def test_a_prefill_ends_without_a_space():
    assert prompt(tiny.TEMPLATE, prefill="Answer: ").text.endswith("assistant\nAnswer:")


PIECES = [
    "<|end|>",
    "<|turn|>",
    "<s>",
    "{{ 7 * 7 }}",
    "{x}",
    "{% if",
    "<|",
    "end|>",
    " a",
    "\n",
    "é",
]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)


@given(TEXTS, TEXTS)
def test_users_text_stays_text(text, option):
    found = CHAT.prompt(GENERATOR, Question(text, (option, "b")))
    assert f"{text}\nA. {option}\nB. b" in found.text
    assert CHAT.decode(found.tokens) == found.text
    assert [token for token in found.tokens if token < 3] == [0, 1, 2, 1]


@pytest.mark.parametrize(
    ("like", "template", "message"),
    [
        ("generator", "{question}", "never shows the question"),
        ("generator", "{{ question }} {{ answer }}", r"uses \['answer'\]"),
        ("generator", "{{ question }} {{ candidate }}", r"uses \['candidate'\]"),
        ("verifier", "{{ question }}", "never shows the candidate"),
        ("verifier", "{{ question ", "not valid Jinja"),
    ],
)
def test_a_bad_template_is_refused(like, template, message):
    with pytest.raises(UserError, match=message):
        check_template(Role(name="r", like=like, template=template))


def test_templates_are_sandboxed():
    with pytest.raises(UserError, match="unsafe"):
        prompt(tiny.TEMPLATE, template="{{ question.__class__.__mro__ }}")


def test_verdict_words_must_differ_in_their_first_token():
    with pytest.raises(UserError, match="cannot tell"):
        CHAT.spellings(("Yes", "Yes indeed"))


CHANNELS = (
    "{# A turn has channels: <|channel|>analysis<|message|> #}"
    "{% for m in messages %}<|start|>{{ m.role }}<|message|>{{ m.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant{% endif %}"
)
FINAL = "<|start|>assistant<|channel|>final<|message|>"


@pytest.mark.parametrize(
    ("keys", "ending", "thinking"),
    [
        ({}, FINAL, False),
        ({"prefill": "Answer:"}, FINAL + "Answer:", False),
        ({"prefill": "<|channel|>final<|message|>"}, "option.<|end|>" + FINAL, False),
        ({"reasoning_tokens": 9}, "<|start|>assistant<|channel|>analysis<|message|>", True),
    ],
)
def test_a_template_that_leaves_the_channel_open(keys, ending, thinking):
    found = prompt(CHANNELS, **keys)
    assert found.text.endswith(ending) and found.thinking == thinking
    assert CHAT.decode(found.tokens) == found.text


def test_prompting_as_a_base_model_is_said_once(caplog):
    Chat(tiny.make_tokenizer(), None)
    assert not caplog.text
    tokenizer = tiny.make_tokenizer(None)
    assert Chat(tokenizer, None).is_plain and Chat(tokenizer, None).is_plain
    assert caplog.text.count("prompted as a base model") == 1


def test_only_control_tokens_are_kept_as_text():
    """Gemma 3 adds thousands of ordinary tokens, and every question holds some."""
    tokenizer = tiny.make_tokenizer(tiny.TEMPLATE + "<begin>")
    tokenizer.add_tokens(["\n", "\n\n", "<b>", "<begin>", "<think>"])
    chat = Chat(tokenizer, None)
    found = chat.prompt(GENERATOR, Question("A <b>bold\n\nquestion", ("1", "2")))
    assert list(found.tokens) == tokenizer.encode(found.text, add_special_tokens=False)
    role = GENERATOR.model_copy(update={"prefill": "<think>"})
    for control in ("<begin>", "<think>"):
        spelt = chat.prompt(role, Question(control, ("1", "2")))
        assert spelt.tokens.count(tokenizer.convert_tokens_to_ids(control)) == 1


@pytest.mark.skipif(not hasattr(CHAT.tokenizer, "chat_control_tokens"), reason="old transformers")
@pytest.mark.parametrize("sentencepiece", [False, True])
@given(st.lists(st.sampled_from(["<|end|>", "</think>", "<s>", "<", "a", " ", "\n"]), max_size=6))
def test_spelt_control_tokens_are_encoded_as_transformers_does(sentencepiece, pieces):
    tokenizer = tiny.make_tokenizer(
        "{% for m in messages %}<|turn|>{{ m.content if m.role == 'user' else "
        "m.content.split('</think>')[-1] }}<|end|>{% endfor %}"
    )
    tokenizer.add_tokens(["</think>"])
    if sentencepiece:
        tokenizer.backend_tokenizer.normalizer = normalizers.Prepend(" ")
    text = "".join(pieces)
    turns = (("user", f"{text}<|end|>"), ("assistant", text), ("user", text))
    found = Chat(tokenizer, None).prompt(GENERATOR, Question("q", ("1", "2"), messages=turns))
    messages = [{"role": role, "content": content} for role, content in turns]
    expected = tokenizer.apply_chat_template(messages, sanitize_control_tokens=True)["input_ids"]
    assert list(found.tokens) == expected


def test_a_control_token_that_is_also_a_word_stays_text():
    tokenizer = tiny.make_tokenizer(tiny.TEMPLATE + "What")
    tokenizer.add_tokens(["What"])
    found = Chat(tokenizer, None).prompt(GENERATOR, Question("(\nWhat", ("1", "2")))
    assert found.tokens.count(tokenizer.convert_tokens_to_ids("What")) == 1
    assert tokenizer.decode(found.tokens) == found.text


def test_a_template_with_a_thought_channel():
    empty = "<|channel>thought\n<channel|>"
    template = tiny.TEMPLATE + "{{ '' if enable_thinking else " + repr(empty) + " }}"
    assert prompt(template).text.endswith(empty) and not prompt(template).thinking
    assert prompt(template, reasoning_tokens=9).text.endswith("assistant\n")
    chat = Chat(tiny.make_tokenizer(template), None)
    assert chat.closer == "<channel|>" and chat.opens_thinking("<|channel>")


@pytest.mark.parametrize("template", [tiny.TEMPLATE, None])
@pytest.mark.parametrize("like", ["generator", "verifier"])
def test_an_empty_prefill_leaves_the_built_in_prompt(template, like):
    chat = Chat(tiny.make_tokenizer(template), None)
    unset, empty = (Role(name="r", like=like, prefill=prefill) for prefill in (None, ""))
    assert chat.prompt(empty, QUESTION, "A") == chat.prompt(unset, QUESTION, "A")
