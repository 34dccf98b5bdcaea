"""`flagged` is given only under a prompt that the threshold was set for."""

import json
import shutil
from dataclasses import replace

import pytest
import tiny
from hypothesis import given, settings
from hypothesis import strategies as st
from monitored import SYLLABLES, asked, padded, writing
from project import ROOT

from roleprobe import Monitor, Question
from roleprobe.monitor.format import read_monitor, write_monitor
from roleprobe.monitor.live.prompt_matching import PromptMatcher
from roleprobe.prompts.chat import Chat
from roleprobe.prompts.settings import Role

STUDYS = "{}\n\nGive only the answer, in as few words as possible."
BRIEF = (("system", "You are Orla's private assistant."), ("user", "Be brief. {}"))
EARLIER = (("user", "Hello"), ("assistant", "Hello"))
OTHERS = [
    (("user", "{}"),),
    (("system", "You are another."), BRIEF[1]),
    (BRIEF[0], ("user", "Think hard. {}")),
    (*BRIEF, *EARLIER[::-1]),
    (BRIEF[0], ("user", STUDYS)),
    (*EARLIER, ("user", STUDYS)),
]


def in_chat(question, turns):
    return replace(question, messages=tuple((r, t.format(question.text)) for r, t in turns))


def scored_and_watched(monitor, model, turns, prefill=""):
    question = in_chat(Question("Why is it so?", response=f"{prefill} q".strip()), turns)
    messages = [{"role": role, "content": text} for role, text in question.messages]
    text = tiny.make_tokenizer().apply_chat_template(
        messages, add_generation_prompt=True, tokenize=False
    )
    with monitor.watch() as watched:
        inputs = padded([text + prefill, "A longer prompt, which pads the first. " * 9])
        model.generate(
            **inputs, max_new_tokens=1, pad_token_id=2, logits_processor=writing(SYLLABLES)
        )
    return [*monitor.score([question]), watched[0]]


def has_flags(found):
    assert all(s.p_wrong is not None and (s.flagged is None) == bool(s.reason) for s in found)
    [answer] = {scored.flagged is not None for scored in found}
    return answer


def test_only_the_studys_prompt_is_flagged_until_it_is_recalibrated(worded, model, tmp_path):
    def opened(folder):
        return Monitor(folder, model, tokenizer=tiny.make_tokenizer())

    monitor, studys = opened(worded / "answer_monitor"), (("user", STUDYS),)
    assert has_flags(scored_and_watched(monitor, model, studys, "Answer:"))
    assert not has_flags(scored_and_watched(monitor, model, studys))
    for turns in (BRIEF, *OTHERS):
        found = scored_and_watched(monitor, model, turns, "Answer:")
        assert not has_flags(found) and "--recalibrate" in found[0].reason

    graded = [in_chat(question, BRIEF) for question in asked(12, 100, is_open=True)]
    stray = in_chat(asked(1, 200, is_open=True)[0], OTHERS[0])
    assert monitor.evaluate([*graded, stray], tmp_path / "copy")["recalibrated"]["questions"] == 12
    copy = opened(tmp_path / "copy")
    assert has_flags(scored_and_watched(copy, model, BRIEF))
    assert not any(has_flags(scored_and_watched(copy, model, turns)) for turns in OTHERS)
    assert not has_flags(list(copy.score([Question("Why?", response="q")])))
    assert "Orla" not in (tmp_path / "copy/monitor.json").read_text()

    copy.evaluate(asked(12, 100, is_open=True), tmp_path / "back")
    back = opened(tmp_path / "back")
    assert has_flags(scored_and_watched(back, model, studys, "Answer:"))
    assert not has_flags(scored_and_watched(back, model, BRIEF))


def test_a_logged_reply_is_read_as_the_studys_answers_were(lettered, worded, tmp_path):
    letter = replace(asked(1, 100)[0], response="B")
    reasoned = replace(letter, reply="Seven more.\nThe answer is B.")
    short, long = Monitor(lettered / "answer_monitor").score([letter, reasoned])
    assert long.p_wrong == short.p_wrong and has_flags([long])
    saved = read_monitor(worded / "answer_monitor")
    assert saved.card.whole_replies
    thought = Question("Why?", response="<think>z</think>q")
    assert has_flags(list(Monitor(worded / "answer_monitor").score([thought])))
    write_monitor(
        saved._replace(card=saved.card.model_copy(update={"whole_replies": False})), tmp_path
    )
    assert not has_flags(list(Monitor(tmp_path).score([thought])))
    [lines] = Monitor(tmp_path).score([Question("Why?", response="k\nq")])
    assert has_flags([lines])


def test_a_system_message_that_is_new_in_every_chat_counts_as_the_question(worded, tmp_path):
    def with_passage(number):
        return ("system", f"Use this passage.\nIt is number {number}."), ("user", "{}")

    graded = [in_chat(q, with_passage(n)) for n, q in enumerate(asked(8, 100, is_open=True))]
    Monitor(worded / "answer_monitor").evaluate(graded, tmp_path)
    question = Question("Why?", response="q")
    same, other = Monitor(tmp_path).score(in_chat(question, t) for t in (with_passage(99), BRIEF))
    assert has_flags([same]) and not has_flags([other])


@pytest.mark.parametrize(
    "template",
    [
        None,
        "About {{ subject or 'anything' }}: {{ question | upper }}\n"
        "{% for c in choices %}({{ letters[loop.index0] }}) {{ c }} {% endfor %}"
        "Reply {{ letters | join('/') }}",
    ],
)
def test_the_studys_prompt_is_known_around_any_question(template):
    role = Role(name="own", like="generator", template=template, examples="So?\nAnswer: A")
    chat = Chat(tiny.make_tokenizer(), "Be brief.")
    matcher = PromptMatcher(chat, role, multiple_choice=True)
    others = [role.model_copy(update=change) for change in ({"examples": None}, {"prefill": "So"})]
    texts = st.lists(st.sampled_from(["x", "é", " ", "\nB. ", "<|end|>", "3 May 2020"])).map(
        "".join
    )

    @settings(max_examples=40, derandomize=True, deadline=None)
    @given(texts, st.lists(texts, min_size=2, max_size=6), texts)
    def check(text, choices, subject):
        question = Question(f"Why{text}?", tuple(choices), subject=subject)
        assert matcher.other_prompt(chat.prompt(role, question).tokens) is None
        assert all(matcher.other_prompt(chat.prompt(other, question).tokens) for other in others)

    check()


@pytest.mark.parametrize("form", ["%d %b %Y", "%B %d, %Y", "%Y-%m-%d"])
def test_todays_date_does_not_make_another_prompt(form):
    tokenizer = tiny.make_tokenizer(f"Today: {{{{ strftime_now('{form}') }}}}\n" + tiny.TEMPLATE)
    role = Role(name="own", like="generator", prefill="")
    messages = [{"role": "user", "content": STUDYS.format("Why?")}]
    tokens = tuple(tokenizer.apply_chat_template(messages, add_generation_prompt=True).input_ids)
    chat = Chat(tokenizer, None)
    assert tokens != chat.prompt(role, Question("Why?")).tokens
    assert PromptMatcher(chat, role, multiple_choice=False).other_prompt(tokens) is None


@pytest.mark.parametrize("recalibrated", [False, True])
def test_a_monitor_of_format_2_flags_under_its_studys_prompt(tmp_path, caplog, recalibrated):
    kept = ROOT / "tests/second_release/study/results/sums/tiny/answer_monitor"
    card = shutil.copytree(kept, tmp_path / "copy") / "monitor.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"recalibrated": recalibrated}))
    monitor = Monitor(card.parent, ROOT / "tests/first_release/study/model")
    question = replace(asked(1)[0], response="A")
    plain, chat = monitor.score([question, in_chat(question, BRIEF)])
    assert has_flags([plain]) and not has_flags([chat])
    assert ("did not record the prompt" in caplog.text) == recalibrated
