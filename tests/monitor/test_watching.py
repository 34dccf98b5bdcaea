import re
from unittest.mock import Mock

import pytest
import tiny
import torch
import transformers
from monitored import (
    SYLLABLES,
    asked,
    assert_watching_equals_scoring,
    padded,
    writing,
)
from packaging.version import Version
from project import ROOT
from transformers import GenerationConfig, MaxLengthCriteria, StaticCache
from transformers.generation.utils import DeferredStopCheck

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
        assert output.past_key_values.get_seq_length() == output.sequences.shape[1] - 1
        model.generate(inputs.input_ids, **keys)
    assert len(found) == 2
    assert [s.p_wrong for s in found + nested] == pytest.approx([found[0].p_wrong] * 4, abs=1e-5)


@pytest.mark.parametrize("where", ["logits_processor", "stopping_criteria"])
def test_a_pass_of_the_callers_own_is_not_taken_for_a_step(worded, model, where):
    monitor = watching(worded / "answer_monitor", model)
    keys = {"max_new_tokens": 3, "logits_processor": writing(SYLLABLES), **GREEDY}
    inputs = padded([monitor.prompt("Why?")])

    def meanwhile(ids, scores):
        # As long as the reply's, so that its cache could be taken for that.
        model(torch.full_like(ids[:, 1:], 5))
        return scores if where == "logits_processor" else torch.tensor([False])

    with monitor.watch() as found:
        model.generate(**inputs, **keys)
        model.generate(**inputs, **keys | {where: [*keys.get(where, ()), meanwhile]})
    assert found[0] == found[1]


@pytest.mark.parametrize("keys", [{}, {"prefill_chunk_size": 3}], ids=str)
def test_a_continued_cache_scores_as_the_whole_chat(worded, model, keys):
    if keys and Version(transformers.__version__) < Version("5.27"):
        pytest.skip("its own chunked prefill runs the cached tokens a second time")
    monitor = watching(worded / "answer_monitor", model)
    keys = keys | {"max_new_tokens": 3, "logits_processor": writing(SYLLABLES), **GREEDY}
    ids, mask = padded([monitor.prompt("Why?")]).values()
    with monitor.watch() as found, torch.no_grad():
        model.generate(ids, **keys)
        model.generate(ids, past_key_values=model(ids[:, :9]).past_key_values, **keys)
        with pytest.raises(UserError, match="whole chat"):
            model.generate(
                ids[:, 9:],
                attention_mask=mask,
                past_key_values=model(ids[:, :9]).past_key_values,
                **keys,
            )
        with pytest.raises(UserError, match="whole chat"):
            model.generate(ids, past_key_values=model(ids).past_key_values, **keys)
    assert [scored.p_wrong for scored in found] == pytest.approx([found[0].p_wrong] * 2, abs=1e-5)


def test_a_step_that_generate_runs_and_undoes_is_not_scored(worded, model, monkeypatch):
    """On Apple's GPUs it learns a step late that every reply has ended."""
    monitor = watching(worded / "answer_monitor", model)
    inputs = padded([monitor.prompt("Why?"), monitor.prompt("Why not?")])
    stop = MaxLengthCriteria(inputs.input_ids.shape[1] + 3)
    keys = {"max_new_tokens": 9, "logits_processor": writing(SYLLABLES), **GREEDY}
    keys["stopping_criteria"] = [lambda *given: stop(*given)]
    passes = []
    model.register_forward_hook(lambda *_: passes.append(None))
    with monitor.watch() as found:
        model.generate(**inputs, **keys)
        monkeypatch.setattr(DeferredStopCheck, "is_supported", lambda *_, **__: True)
        monkeypatch.setattr(torch, "Event", Mock())
        passes.clear()
        model.generate(**inputs, **keys)
    assert len(passes) == 4 and [len(scored.answer) for scored in found] == [3] * 4
    assert [s.p_wrong for s in found[2:]] == pytest.approx([s.p_wrong for s in found[:2]], abs=1e-5)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_inputs_may_stay_on_the_cpu(worded, model):
    monitor = watching(worded / "answer_monitor", model.cuda())
    keys = {"max_new_tokens": 3, "logits_processor": writing(SYLLABLES), **GREEDY}
    with monitor.watch() as found:
        for device in ("cuda", "cpu"):
            model.generate(**padded([monitor.prompt("Why?")], device), **keys)
    assert found[1].p_wrong == pytest.approx(found[0].p_wrong, abs=1e-4)


@pytest.mark.parametrize(
    "name", ["generate_batch", "continuous_batching_context_manager", "init_continuous_batching"]
)
def test_continuous_batching_is_refused_by_name(worded, model, name):
    with pytest.raises(UserError, match=name), watching(worded / "answer_monitor", model).watch():
        getattr(model, name)([[0, 5]])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"num_beams": 2}, "num_beams"),
        ({"prompt_lookup_num_tokens": 2}, "prompt_lookup"),
        ({"cache_implementation": "static"}, "disable_compile"),
        ({"cache_implementation": "sliding_window"}, "disable_compile"),
        ({"past_key_values": StaticCache(tiny.make_model().config, 8)}, "disable_compile"),
        ({"cache_implementation": "paged"}, "paged"),
        ({"use_mtp": True}, "use_mtp"),
        ({"generation_config": GenerationConfig(use_mtp=True)}, "use_mtp"),
        ({"token_healing": True}, "token_healing"),
        ({"pad_token_id": 5}, "padding_side"),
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
    names = {"model": model, "tokenizer": tokenizer}
    exec(first, names)
    assert len(names["scores"]) == len(names["output"]) == 2
    assert all(0 < scored.p_wrong < 1 and scored.flagged is not None for scored in names["scores"])
    for example in others:
        exec(example, names)
    assert next(Monitor("set_for_us").score([Question("Why?", response="q")])).p_wrong
