"""Replies from a stand-in for vLLM and SGLang: what is read, what is refused, and what is kept."""

import itertools
import json
import time
from dataclasses import replace
from functools import partial

import numpy as np
import plain
import pytest
import scripted
import tiny
from hypothesis import given
from hypothesis import strategies as st
from server_stand_in import serving

from roleprobe.engine.reply_progress import Reply
from roleprobe.engine.requests import Write
from roleprobe.errors import UserError
from roleprobe.extraction.extract import extract

OPEN = tiny.open_items(6)
LETTERED = [item.question for item in tiny.items(3)]
SHORT = {"generator": {"answer_tokens": 4}}
KEY = "a-key-for-this-test"
SOON = ("retry-after-ms", "1")
# Thinks for three tokens, would go on after its thoughts, and answers C.
THINKER = {"\n": " Yes", " Yes": " No", " No": " B", " B": " D", " D": " plus", " plus": " plus"}
THINKER |= {":": " C", " C": "<|end|>"}


@pytest.fixture
def server():
    with serving(tiny.make_model()) as found:
        yield found


@pytest.fixture
def run(llama, tmp_path):
    def run(server, questions=OPEN, prompts=SHORT, model=llama, **keys):
        own = {key: keys.pop(key) for key in ("requests", "timeout_s") if key in keys}
        served = server and {"url": getattr(server, "url", server), **own}
        keys = {"layers": [2], "cache": tmp_path / "cache", "grader": lambda *_: True} | keys
        return extract(model, questions, prompts=tiny.untrained(prompts), server=served, **keys)

    return run


def assert_same(found, expected):
    for role in expected.roles:
        columns = ["token_ids", "answer_token_ids", "answer", "status", "label"]
        assert found.answers(role).select(columns) == expected.answers(role).select(columns)
        np.testing.assert_allclose(found.layer(role, 2)[1], expected.layer(role, 2)[1], atol=1e-4)


def prompts_of(server):
    return [tuple(body["prompt"]) for body in server.answered]


@pytest.mark.parametrize("kind", ["vllm", "sglang"])
@pytest.mark.parametrize("reasoning", [0, 6])
def test_greedy_replies_and_their_states_are_the_local_ones(run, kind, reasoning):
    prompts = {"generator": {"answer_tokens": 4, "reasoning_tokens": reasoning}}
    with serving(tiny.make_model(), kind) as server:
        found = run(server, OPEN[:3], prompts)
    assert_same(found, run(None, OPEN[:3], prompts, cache=None))
    [record] = found.record["servers"]
    assert record["token_ids"] and record["same"] == record["tokens"] > 0
    assert len(set(prompts_of(server))) == len(server.answered)


@pytest.mark.parametrize("kind", ["vllm", "sglang", "text"])
@pytest.mark.parametrize(("budget", "status"), [(9, "answered"), (4, "answered"), (3, "cut_off")])
def test_thoughts_end_at_their_closing_tag_or_are_cut_off(run, tmp_path, kind, budget, status):
    keys = {"model": scripted.save(tmp_path / "m", THINKER), "thinking_tags": (" Yes", " D")}
    prompts = {"generator": {"reasoning_tokens": budget, "forced_choice": False}}
    with serving(scripted.model(THINKER), kind) as server:
        if status == "cut_off":
            keys["questions"] = OPEN[:2]
        found = run(server, **{"questions": LETTERED} | keys, prompts=prompts)
    assert_same(found, run(None, **{"questions": LETTERED} | keys, prompts=prompts, cache=None))
    assert set(found.answers("generator")["status"].to_pylist()) == {status}
    assert found.record["servers"][0]["token_ids"] == (kind != "text")


@pytest.mark.parametrize("questions", [LETTERED, [replace(q, response="B") for q in LETTERED]])
def test_the_server_writes_every_judges_reasoning(run, server, questions, monkeypatch):
    prompts = {"verifier": {"reasoning_tokens": 3}}
    expected = run(None, questions, prompts, cache=None)
    monkeypatch.delattr("roleprobe.engine.writing.local.LocalWriter.write")
    assert_same(run(server, questions, prompts), expected)


def test_samples_are_asked_for_outright_and_read_as_a_plain_pass_reads_them(run, server):
    sampling = {"temperature": 1.5, "top_p": 0.9, "top_k": 50}
    generator = {"answer_tokens": 4, "samples": 3, "forced_choice": False, **sampling}
    found = run(server, OPEN[:3], {"generator": generator})
    sampled = [body for body in server.answered if body["temperature"]]
    assert len({body["seed"] for body in sampled}) == len(sampled) == 9
    neutral = {"min_p": 0, "repetition_penalty": 1, "presence_penalty": 0, "max_tokens": 5}
    assert all(body.items() >= (sampling | neutral).items() for body in sampled)
    rows, model = found.answers("own_answer").to_pylist(), tiny.make_model()
    rows = [row for row in rows if row["label"] is not None] or pytest.fail("No row was read.")
    for row, state in zip(rows, found.layer("own_answer", 2)[1], strict=True):
        tokens = row["token_ids"] + row["answer_token_ids"]
        assert (
            plain.relative_error(state, plain.forward(model, tokens)[0][2, row["read_at"]]) < 1e-4
        )


@given(
    st.lists(st.sampled_from([*b"aab</>\n ", 0]), max_size=30), st.integers(1, 25), st.booleans()
)
def test_a_replayed_reply_ends_where_one_that_is_written_step_by_step_does(tokens, budget, thinks):
    budgets = (budget, 0) if thinks else (0, budget)
    write = Write((1,), *budgets, (0,), thinks, "<>", "/>", tuple(b"/>"), (9,))
    replayed, stepped = (Reply(write, lambda ids: bytes(ids).decode()) for _ in range(2))
    for token in [*tokens, 0, 0, 0, 0]:
        stepped.step(token, 1.0, 1.0, 0.0)
    assert replayed.replay(tokens, True) and replayed.written == stepped.written


def abort(_, answer):
    answer["choices"][0] |= {"finish_reason": "abort", "token_ids": [7], "text": "x"}
    answer["usage"]["completion_tokens"] = 1
    return 200, answer


def lose_an_id(_, answer):
    answer["choices"][0]["token_ids"].pop(0)
    return 200, answer


def test_passing_faults_change_nothing(run, server):
    faults = [abort, lose_an_id, lambda *_: time.sleep(2.5) or (500, {})]
    faults += [lambda *_, status=status: (status, {}, SOON) for status in (429, 500, 503)]
    server.fault = lambda *given: faults.pop()(*given) if faults else None
    assert_same(run(server, timeout_s=2), run(None, cache=None))
    assert not faults


@pytest.mark.parametrize("finished", [2, 5])
@pytest.mark.parametrize(
    ("fault", "message"), [(abort, "`abort`"), (lambda *_: (503, "down", SOON), "503.*down")]
)
def test_a_rerun_asks_only_for_what_is_missing(run, server, fault, message, finished, monkeypatch):
    monkeypatch.setattr("roleprobe.engine.writing.server.RETRIES", 1)
    monkeypatch.setattr("roleprobe.engine.writing.sitting.TRIAL_TOKENS", 1)
    number = itertools.count(1)
    server.fault = lambda *given: fault(*given) if next(number) > finished else None
    with pytest.raises(UserError, match=message):
        run(server)
    server.fault = lambda *_: None
    found = run(server)
    assert len(set(prompts_of(server))) == len(server.answered) == 6
    assert_same(found, run(None, cache=None))
    contacts = len(server.headers)
    assert_same(run(server), found)
    assert len(server.headers) == contacts


@pytest.mark.parametrize(("kind", "message"), [("vllm", "max-model-len"), ("sglang", "context")])
def test_a_reply_that_the_servers_context_cuts_short_is_not_kept(run, kind, message):
    prompts = {"generator": {"reasoning_tokens": 20, "answer_tokens": 2}}
    expected = run(None, OPEN[:1], prompts, cache=None)
    length = expected.answers("generator")["prompt_length"][0].as_py()
    with serving(tiny.make_model(), kind, context=length + 5) as server:
        with pytest.raises(UserError, match=message):
            run(server, OPEN[:1], prompts)
        server.context = 512
        assert_same(run(server, OPEN[:1], prompts), expected)


@pytest.mark.parametrize("temperature", [0, 1])
def test_other_weights_are_refused_and_their_replies_never_used(run, server, temperature):
    prompts = {"generator": {"answer_tokens": 4, "temperature": temperature}}
    run = partial(run, ladder=False)
    right = run(server, OPEN[:3], prompts)
    server.model = tiny.make_model(seed=1)
    with pytest.raises(UserError, match="It has other weights"):
        run(server, OPEN, prompts)
    server.model = tiny.make_model()
    assert_same(run(server, OPEN, prompts), run(server, OPEN, prompts, cache=None))
    assert_same(run(server, OPEN[:3], prompts), right)


def shift_ids(_, answer):
    [choice] = answer["choices"]
    choice |= {"token_ids": [token // 2 + 3 for token in choice["token_ids"]], "text": "other"}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (shift_ids, "It has another tokenizer"),
        (lambda _, a: a["choices"][0]["token_ids"].__setitem__(0, 999), "another tokenizer"),
        (lambda _, a: a["usage"].update(prompt_tokens=999), "a template of its own"),
        (lambda _, a: a["choices"][0].update(prompt_token_ids=[1]), "changes the prompt"),
        (lambda *_: (200, "<html>"), "OpenAI-compatible"),
    ],
)
def test_the_cause_is_named(run, server, fault, cause):
    server.fault = fault
    with pytest.raises(UserError, match=cause):
        run(server)


def test_the_model_and_the_address_are_checked(run, server, llama):
    server.names = ["served", "other"]
    with pytest.raises(UserError, match=r"serves \['served', 'other'\]. Set `server.model`"):
        run(server)
    with pytest.raises(UserError, match="mostly ends in /v1"):
        run(server.url.removesuffix("/v1"))
    for url in ("localhost:8000", f"http://me:{KEY}@localhost/v1", f"{server.url}?key={KEY}"):
        with pytest.raises(UserError, match=r"`server\.url` must") as refusal:
            run(url)
        assert KEY not in str(refusal.value)
    named = {"url": server.url, "model": "other"}
    extract(llama, OPEN[:1], layers=[2], prompts=tiny.untrained(SHORT), server=named)
    assert {body["model"] for body in server.answered} == {"other"}


def test_only_this_server_gets_the_questions_and_only_its_own_key(
    run, server, monkeypatch, tmp_path
):
    server.key = KEY
    with serving(None) as other:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY", "OPENAI_BASE_URL"):
            monkeypatch.setenv(name, other.url.removesuffix("/v1"))
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_CUSTOM_HEADERS"):
            monkeypatch.setenv(name, "for: OpenAI alone")
        with pytest.raises(UserError, match="ROLEPROBE_SERVER_KEY"):
            run(server)
        monkeypatch.setenv("ROLEPROBE_SERVER_KEY", KEY + "\n")
        server.fault = lambda *_: (307, f"Moved {KEY}", ("Location", f"{other.url}/completions"))
        with pytest.raises(UserError, match=r"307.*Moved \[key\]"):
            run(server)
        server.fault = lambda *_: None
        run(server).save(tmp_path / "saved")
    assert not other.headers and "OpenAI alone" not in json.dumps(server.headers)
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*.*"))
