"""Prefills that a run chooses, and replies that do not open with a letter."""

import json
import logging
from dataclasses import replace

import numpy as np
import plain
import pytest
import scripted
import tiny

from roleprobe.activations.record import make_record
from roleprobe.engine.settings import Extraction
from roleprobe.errors import UserError
from roleprobe.extraction import drawing, export
from roleprobe.extraction.extract import extract
from roleprobe.extraction.prefills import Form, best_prefill
from roleprobe.files.parquet import read_parquet
from roleprobe.models.files import locate
from roleprobe.models.settings import Checkpoint
from roleprobe.prompts.settings import Prompts, RoleSet
from roleprobe.questions.store import write_items

ASKED = [item.question for item in tiny.items(4)]
NO_PREFILL = {"generator": {"prefill": ""}, "verifier": {"prefill": ""}}
# At the start of its turn it prefers A to the other letters, but writes " Final answer: C".
WORDY = {
    "\n": {" Final": 1, "A": 0.9},
    " Final": " answer",
    " answer": ":",
    ":": " C",
    " C": "<|end|>",
}


def run(script, questions=ASKED, **keys):
    keys = {"layers": [2], "tokenizer": tiny.make_tokenizer(), "ladder": False} | keys
    return extract(scripted.model(script), questions, **keys)


def column(activations, role, name):
    return activations.answers(role)[name].to_pylist()


def test_a_prefill_is_chosen_recorded_and_shared_by_the_roles_of_a_prompt():
    found = run(WORDY, ladder=True)
    chosen = found.record["chosen_prefills"]
    assert set(chosen) == {"generator", "own_answer", "forced_answer", "question_only"}
    [prefill] = set(chosen.values())
    assert prefill.endswith(":") and found.record["role_set"]["roles"][0]["prefill"] == prefill
    for role in chosen:
        assert all(prompt.endswith(prefill) for prompt in column(found, role, "prompt"))
    assert column(found, "generator", "greedy_token") == [" C"] * 4
    assert column(found, "generator", "label") == [1, 1, 0, 1]
    other_gold = [replace(question, answer=2) for question in ASKED]
    assert run(WORDY, other_gold, ladder=True).record["chosen_prefills"] == chosen


def test_the_rewording_follows_the_verifiers_prefill():
    found = run({":": " Yes"}, ladder=True, prompts={"generator": {"forced_choice": True}})
    judges = {"verifier", "self_verifier", "verifier_at_candidate", "reworded_verifier"}
    assert set(found.record["chosen_prefills"]) == judges
    assert len(set(found.record["chosen_prefills"].values())) == 1


def test_a_model_that_answers_in_form_runs_no_trial(tmp_path):
    verifier = {"words": ["B", "C"]}
    forbidden = {"generator": {"prefill": ""}, "verifier": verifier | {"prefill": ""}}
    run({"\n": "B"}, cache=tmp_path, ladder=True, prompts=forbidden)
    record = run({"\n": "B"}, cache=tmp_path, ladder=True, prompts={"verifier": verifier}).record
    assert (record["prompts_run"], record["chosen_prefills"]) == (0, {})


@pytest.mark.parametrize(
    ("forms", "usual", "expected"),
    [
        ([(1, 0.88), (1, 0.92), (1, 0.7)], None, None),
        ([(1, 0.24), (1, 0.56), (1, 0.83)], None, "b"),
        ([(0.9, 0.91), (1, 0.92), (0.9, 0.99)], None, "a"),
        ([(1, 0.24), (1, 0.81), (1, 0.83)], "a", "a"),
        ([(1, 0.95), (1, 0.40), (1, 0.50)], "a", None),
    ],
)
def test_greedy_letters_count_first_and_then_a_clear_gain(forms, usual, expected):
    trial = {prefill: Form(*form) for prefill, form in zip((None, "a", "b"), forms, strict=True)}
    assert best_prefill(trial, usual) == expected


def test_a_later_job_keeps_the_studys_choice(tmp_path, monkeypatch):
    model, role_set = scripted.save(tmp_path / "model", WORDY), RoleSet.of(Prompts())
    checkpoint, settings = Checkpoint(id=str(model)), Extraction(cache=tmp_path / "cache")
    monkeypatch.setattr(export, "read_model_files", lambda *_: locate(checkpoint, tmp_path))

    def job(items, part, kept):
        write_items(items, questions := tmp_path / "questions.parquet")
        out, reading = tmp_path / f"{len(items)}{part}{kept}", ([1], ["before_answer"])
        arguments = (questions, model, role_set, *reading, part, 2, "", settings, out)
        export.extract(*arguments, kept_prefills=tmp_path / kept)
        prompts = read_parquet(out / "answers/generator.parquet")["prompt"].to_pylist()
        return json.loads((out / "run.json").read_text()), prompts

    first, _ = job(tiny.items(2), 2, "kept")
    monkeypatch.setattr("roleprobe.extraction.prefills.PREFILLS", ("So:",))
    later, prompts = job(tiny.items(4, start=9), 1, "kept")
    assert later["chosen_prefills"] == first["chosen_prefills"]
    assert all(prompt.endswith(first["chosen_prefills"]["generator"]) for prompt in prompts)
    anew, _ = job(tiny.items(2), 1, "other")
    assert anew["chosen_prefills"] == {"generator": "So:"}
    with pytest.raises(UserError, match="chose different prefills"):
        make_record([first, anew], checkpoint, role_set, "before_answer", [1])


@pytest.mark.parametrize("way", ["tree", "alone"])
def test_a_reply_that_opens_with_a_word_is_finished_and_read(way):
    found, model = run(WORDY, prompts=NO_PREFILL, ladder=True, way=way), scripted.model(WORDY)
    assert found.record["chosen_prefills"] == {}
    assert column(found, "generator", "reply") == [" Final answer: C"] * 4
    assert column(found, "generator", "label") == [1, 1, 0, 1]
    assert column(found, "self_verifier", "candidate") == ["C"] * 4
    encode = tiny.make_tokenizer().encode
    for role, read in (("generator", " Final answer:"), ("own_answer", " Final answer: C")):
        prompts = dict(
            zip(*(column(found, role, c) for c in ("question_id", "prompt")), strict=True)
        )
        rows, vectors = found.layer(role, 2)
        for row, vector in zip(rows.to_pylist(), vectors, strict=True):
            tokens = encode(prompts[row["question_id"]] + read, add_special_tokens=False)
            assert plain.relative_error(vector, plain.forward(model, tokens)[0][2, -1]) < 1e-4
            assert row["top_probability"] > 0.99
    assert set(column(found, "forced_answer", "reasoning")) == {""}


@pytest.mark.parametrize(("after", "answer"), [(" answer", "C"), ("<|end|>", "I")])
def test_the_word_i_is_not_the_ninth_letter(after, answer):
    asked = [replace(ASKED[0], choices=tuple("123456789"))]
    found = run(WORDY | {"\n": "I", "I": after}, asked, prompts=NO_PREFILL)
    assert column(found, "generator", "answer") == [answer]


def test_forced_choice_takes_the_likeliest_letter():
    found = run(WORDY, prompts=tiny.untrained())
    assert column(found, "generator", "answer") == ["A"] * 4
    assert column(found, "generator", "greedy_token") == [" Final"] * 4


def test_the_greedy_letter_wins_over_one_with_two_spellings():
    script = {"\n": {"A": 1, "B": 0.99, " B": 0.99}}
    assert column(run(script, prompts=NO_PREFILL), "generator", "answer") == ["A"] * 4
    assert column(run(script, prompts=tiny.untrained()), "generator", "answer") == ["B"] * 4


@pytest.mark.parametrize(("after", "status"), [("<|end|>", "no_answer"), ("z", "cut_off")])
def test_an_unread_reply_gets_no_label_and_many_stop_the_run(tmp_path, monkeypatch, after, status):
    monkeypatch.setattr(drawing, "FINISHING_TOKENS", 2)
    script, prompts = {"\n": "z", "z": after}, {"generator": {"forced_choice": False}}
    prompts["generator"]["answer_tokens"] = 3
    folder = scripted.save(tmp_path / "model", script)
    [rows] = tiny.session(folder, tmp_path, tiny.items(1), prompts=prompts).rows()
    row = rows["generator"][0].columns
    assert (row["answer"], row["label"], row["status"]) == ("", None, status)
    assert rows["self_verifier"] == []
    model, passes = scripted.model(script), []
    model.register_forward_pre_hook(lambda *_: passes.append(1))
    keys = {"layers": [1], "tokenizer": tiny.make_tokenizer(), "ladder": False}
    counts = []
    for count in (16, 80):
        with pytest.raises(UserError, match=r"16 of its first 16 .* `forced_choice: true`"):
            questions = [item.question for item in tiny.items(count)]
            extract(model, questions, prompts=tiny.untrained(prompts), generation_batch=16, **keys)
        counts.append(len(passes) - sum(counts))
    assert counts[1] < 2.5 * counts[0]


def test_what_earlier_releases_stored_was_a_forced_choice():
    stored = RoleSet.of(Prompts()).model_dump(mode="json")
    assert not RoleSet.model_validate(stored).roles[0].forced_choice
    del stored["roles"][0]["forced_choice"]
    assert RoleSet.model_validate(stored).roles[0].forced_choice


def test_a_notebook_gets_progress_and_the_reports_warnings(capsys, caplog):
    caplog.set_level(logging.NOTSET, "roleprobe")
    logging.getLogger().setLevel(logging.WARNING)
    found = run({"\n": "B"}, prompts=NO_PREFILL)
    assert "4/4" in capsys.readouterr().err
    assert "picks one letter for 100%" in caplog.text
    assert np.all(found.rows("generator")["answer"].to_numpy() == "B")


def test_progress_counts_the_questions_that_wait_behind_a_reply(tmp_path):
    first, *others = tiny.items(5)
    logged = [replace(item, question=replace(item.question, response="A")) for item in others]
    folder, ended = scripted.save(tmp_path / "model", WORDY), []
    prompts = {"generator": {"forced_choice": False}}
    runner = tiny.session(folder, tmp_path, [first, *logged], prompts=prompts)
    write, ended_before_it = runner.request_runner.write, []
    runner.request_runner.write = lambda asked: (ended_before_it.append(len(ended)), write(asked))
    assert len(list(runner.rows(lambda: ended.append(1)))) == len(ended) == 5
    assert ended_before_it == [4]
