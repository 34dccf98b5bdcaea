import re
import threading

import pytest
import tiny
import torch
from monitored import (
    SYLLABLES,
    asked,
    assert_watching_equals_scoring,
    padded,
    writing,
)
from project import ROOT

from roleprobe import Monitor, Question, UserError
from roleprobe.monitor.live.model import MonitoredModel

GREEDY = {"do_sample": False, "pad_token_id": 2}


def watching(folder, model):
    return Monitor(folder, model, tokenizer=tiny.make_tokenizer())


def hooks_of(model):
    return [
        (dict(m._forward_hooks), dict(m._forward_pre_hooks), set(vars(m))) for m in model.modules()
    ]


@pytest.mark.parametrize(
    "decoding",
    [
        {},
        {"use_cache": False},
        {"num_return_sequences": 2},
        {"repetition_penalty": 1.5},
        {"prefill_chunk_size": 7},
        {"cache_implementation": "static", "disable_compile": True},
    ],
    ids=str,
)
def test_watching_equals_scoring_and_changes_no_token(worded, model, decoding):
    assert_watching_equals_scoring(worded / "answer_monitor", model, **decoding)


@pytest.mark.parametrize(
    "name", ["gpt2", "gemma2", "bloom", "lfm2", "mamba", "phi3_longrope", "opt"]
)
def test_also_on_other_architectures(name, worded, monkeypatch):
    monkeypatch.setattr(MonitoredModel, "_compare_states", lambda *_: None)
    assert_watching_equals_scoring(worded / "answer_monitor", tiny.make_model(name))


@pytest.mark.parametrize(("name", "steps"), [("monitor", 1), ("answer_monitor", 2)])
def test_a_letter_costs_at_most_one_more_step_and_no_hook_stays(lettered, model, name, steps):
    monitor, questions, widths = watching(lettered / name, model), asked(5, 100), []
    expected = list(monitor.score(questions))
    inputs = padded([monitor.prompt(question) for question in questions])
    model.get_input_embeddings().register_forward_pre_hook(
        lambda _, a: widths.append(a[0].shape[1])
    )
    spellings, before = [*"ABCD", " A", " B", " C", " D"], hooks_of(model)
    with monitor.watch() as found:
        model.generate(**inputs, **GREEDY, max_new_tokens=1, logits_processor=writing(spellings))
    assert widths == [inputs.input_ids.shape[1], 1][:steps] and hooks_of(model) == before
    # The likeliest token need not be the letter whose spellings together are likeliest.
    same = [(a, b) for a, b in zip(found, expected, strict=True) if a.answer == b.answer]
    assert len(same) >= 3
    assert [a.p_wrong for a, _ in same] == pytest.approx([b.p_wrong for _, b in same], abs=1e-4)


def test_the_callers_cache_is_left_as_generate_left_it(worded, model):
    monitor = watching(worded / "answer_monitor", model)
    keys = {"max_new_tokens": 2, "logits_processor": writing(SYLLABLES), **GREEDY}
    inputs = padded([monitor.prompt("Why?")])
    with monitor.watch() as found, monitor.watch() as nested:
        output = model.generate(**inputs, **keys, return_dict_in_generate=True)
        assert output.cache.get_seq_length() == output.sequences.shape[1] - 1
        model.generate(inputs.input_ids, **keys)
    assert len(found) == 2
    assert [s.p_wrong for s in found + nested] == pytest.approx([found[0].p_wrong] * 4, abs=1e-5)


def test_another_threads_pass_is_not_taken_for_a_step(worded, model):
    monitor = watching(worded / "answer_monitor", model)
    inputs = padded([monitor.prompt("Why?")])

    def meanwhile(_, scores):
        other = threading.Thread(target=model, args=[torch.tensor([[5, 6]])])
        other.start()
        other.join()
        return scores

    with monitor.watch() as found:
        for processors in (writing(SYLLABLES), [*writing(SYLLABLES), meanwhile]):
            model.generate(**inputs, **GREEDY, max_new_tokens=3, logits_processor=processors)
    assert found[0] == found[1]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"num_beams": 2}, "num_beams"),
        ({"prompt_lookup_num_tokens": 2}, "prompt_lookup"),
        ({"cache_implementation": "static"}, "disable_compile"),
        ({"attention_mask": torch.tensor([[1, 0]])}, "padding_side"),
    ],
)
def test_a_call_that_cannot_be_watched_is_refused_and_leaves_nothing(worded, model, keys, message):
    monitor, before = watching(worded / "answer_monitor", model), hooks_of(model)
    with pytest.raises(UserError, match=message), monitor.watch():
        model.generate(torch.tensor([[0, 5]]), max_new_tokens=2, **keys)
    with pytest.raises(ZeroDivisionError), monitor.watch():
        model.generate(
            torch.tensor([[0, 5]]), max_new_tokens=2, logits_processor=[lambda *_, **__: 1 / 0]
        )
    assert hooks_of(model) == before


def test_only_a_model_that_the_caller_holds_can_be_watched(worded):
    with pytest.raises(UserError, match="pass it in"), Monitor(worded / "answer_monitor").watch():
        pass


def test_the_pages_examples_run(worded, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = tmp_path / "results/facts_open/smollm2-1.7b"
    study.parent.mkdir(parents=True)
    study.symlink_to(worded)
    tokenizer = tiny.make_tokenizer()
    tokenizer.pad_token = tokenizer.eos_token
    rows = [
        {"question": q.text, "response": q.response, "correct": q.correct}
        for q in asked(20, 100, True)
    ]
    tiny.write_questions(tmp_path / "graded.jsonl", rows)
    first, *others = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/monitor.md").read_text(), re.S
    )
    names = {"model": model, "tokenizer": tokenizer, "inputs": padded(["Why?", "Why not?"])}
    exec(first, names)
    assert len(names["scores"]) == len(names["output"]) == 2
    assert all(0 < scored.p_wrong < 1 for scored in names["scores"])
    for example in others:
        exec(example, names)
    assert next(Monitor("set_for_us").score([Question("Why?", response="q")])).p_wrong
