import plain
import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st

from roleprobe.engine.settings import Extraction
from roleprobe.errors import UserError
from roleprobe.extraction.question_runner import QuestionRunner
from roleprobe.extraction.spelling import landmark_in, spelt_like, tokens_through
from roleprobe.models.files import locate
from roleprobe.models.loading import Loader
from roleprobe.models.settings import Checkpoint
from roleprobe.prompts.chat import Chat
from roleprobe.prompts.ladder_names import LADDER_ROLES, QUESTION_ONLY
from roleprobe.prompts.settings import Prompts, Role, RoleSet
from roleprobe.questions.question import Question

LAYERS = [1, 4]
MODEL, TOKENIZER = tiny.make_model(), tiny.make_tokenizer()
CHAT = Chat(TOKENIZER, None)


def ladder(prompts=None, extra=(), readout="before_answer"):
    return RoleSet.of(Prompts.model_validate(tiny.untrained(prompts)), extra, True, readout)


def runner(folder, cache, asked, role_set=None, final_norm=False, **settings):
    loader = Loader(locate(Checkpoint(id=str(folder)), cache), allow_gpu=False)
    settings = Extraction(cache=cache, **settings)
    return QuestionRunner(
        loader, role_set or ladder(), asked, LAYERS, ["before_answer"], settings, final_norm
    )


def encode(text):
    return TOKENIZER.encode(text, add_special_tokens=False)


def assert_read_after(row, tokens):
    expected = plain.forward(MODEL, tokens)[0][LAYERS, -1]
    assert plain.relative_error(row.states["before_answer"], expected) < 1e-4


@pytest.mark.parametrize("way", ["tree", "prefix_cache", "padded", "alone"])
def test_every_rung_equals_a_plain_pass(llama, tmp_path, way):
    asked = tiny.items(2)
    run = runner(llama, tmp_path, asked, way=way)
    for item, rows in zip(asked, run.rows(), strict=True):
        [generator], [own], [early] = (rows[r] for r in ("generator", "own_answer", QUESTION_ONLY))
        text = generator.columns["prompt"]
        odds = plain.forward(MODEL, encode(text))[1]
        spelt = {
            a: max(TOKENIZER.convert_tokens_to_ids([a, "Ġ" + a]), key=odds.__getitem__)
            for a in "ABCD"
        }
        assert_read_after(own, [*encode(text), spelt[generator.columns["answer"]]])
        assert_read_after(early, encode(text[: text.index("?") + 1]))
        assert own.columns["label"] == early.columns["label"] == generator.columns["label"]
        for label, shown in enumerate([item.gold, item.distractor]):
            reworded, at_candidate, forced = (rows[role][label] for role in LADDER_ROLES[:3])
            for row in (reworded, at_candidate, forced):
                assert (row.columns["candidate"], row.columns["label"]) == (shown, label)
            assert_read_after(forced, [*encode(text), spelt[shown]])
            assert f"Proposed answer: {shown}<|end|>" in reworded.columns["prompt"]
            assert_read_after(reworded, encode(reworded.columns["prompt"]))
            judged = rows["verifier"][label].columns["prompt"]
            assert_read_after(at_candidate, encode(judged[: judged.rindex("?")]))
    assert run.request_runner.way_name == way


def test_open_rungs_equal_a_plain_pass(llama, tmp_path):
    asked = tiny.open_items(3)
    role_set = ladder({"generator": {"answer_tokens": 3}})
    for item, rows in zip(asked, runner(llama, tmp_path, asked, role_set).rows(), strict=True):
        generator = rows["generator"][0].columns
        prompt, reply = encode(generator["prompt"]), generator["reply"]
        lead = reply[: len(reply) - len(reply.lstrip())]
        for label, shown in enumerate([item.gold, item.distractor]):
            assert_read_after(rows["forced_answer"][label], prompt + encode(lead + shown))
            judged = rows["verifier"][label].columns["prompt"]
            at_candidate = rows["verifier_at_candidate"][label]
            assert_read_after(at_candidate, encode(judged[: judged.rindex('"?')]))
        [own] = rows["own_answer"]
        read = [*prompt, *generator["answer_token_ids"]][: own.columns["read_at"] + 1]
        assert generator["answer"] in TOKENIZER.decode(read[len(prompt) :])
        assert_read_after(own, read)


def test_the_rungs_share_the_questions_tokens_and_leave_the_other_roles_alone(llama, tmp_path):
    asked = tiny.items(6)
    run = runner(llama, tmp_path, asked)
    rows = [row.columns for row in tiny.every_row(run)]
    texts = [(r["token_ids"] + r["answer_token_ids"])[: (r["read_at"] or 0) + 1] for r in rows] + [
        r["token_ids"] for r in rows
    ]
    distinct = {text[:end] for text in texts for end in range(1, len(text) + 1)}
    assert len(distinct) <= run.request_runner.tokens_run <= len(distinct) + 10
    without = tiny.session(llama, tmp_path, asked)
    assert len(tiny.every_row(without)) == 24
    assert without.request_runner.prompts_run == 0


def test_the_final_norm_gives_hidden_states_under_keys_of_its_own(llama, tmp_path):
    asked = tiny.items(2)
    for final_norm in (False, True, False):
        for row in tiny.every_row(
            runner(llama, tmp_path, asked, RoleSet.of(Prompts(**tiny.untrained())), final_norm)
        ):
            tokens = row.columns["token_ids"]
            expected = plain.forward(MODEL, tokens)[0][LAYERS, -1]
            if final_norm:
                hidden = MODEL(tiny.torch.tensor([tokens]), output_hidden_states=True).hidden_states
                expected[1] = hidden[-1][0, -1].detach().numpy()
            assert plain.relative_error(row.states["before_answer"], expected) < 1e-4


@pytest.mark.parametrize(
    ("keys", "missing", "reason"),
    [
        ({"prompts": {"generator": {"reasoning_tokens": 9}}}, ["forced_answer"], "reasons first"),
        ({"readout": "answer_token"}, [*LADDER_ROLES, QUESTION_ONLY], "`before_answer`"),
        (
            {"prompts": {"verifier": {"template": "{{ question }} {{ candidate }}. Yes or No?"}}},
            ["verifier_at_candidate"],
            "does not end with the candidate",
        ),
        (
            {"prompts": {"generator": {"template": "{{ choices[0] }} {{ question }}"}}},
            [QUESTION_ONLY],
            "before the options",
        ),
        (
            {
                "prompts": {
                    "verifier": {"template": "{{ question }} Is it {{ candidate_text | upper }}?"}
                }
            },
            [],
            "",
        ),
    ],
)
def test_a_rung_that_makes_no_sense_is_left_out_with_the_reason(keys, missing, reason):
    role_set = ladder(**keys)
    assert list(dict(role_set.left_out)) == missing
    assert all(reason in text for _, text in role_set.left_out)
    assert set(role_set.names[3:]) == {*LADDER_ROLES, QUESTION_ONLY} - set(missing)


@pytest.mark.parametrize("wanted", [True, False])
def test_a_users_role_of_a_rungs_name_keeps_its_meaning(wanted):
    mine = Role(name="own_answer", like="verifier")
    role_set = RoleSet.of(Prompts(), (mine,), wanted)
    assert [role for role in role_set.roles if role.name == "own_answer"] == [mine]
    assert "own `roles`" in dict(role_set.left_out)["own_answer"]


def test_the_rewording_can_be_set_and_keeps_the_verifiers_words():
    prompts = {
        "verifier": {"words": ["True", "False"], "prefill": "So:"},
        "reworded_verifier": {"template": "{{ question }} {{ correct }}? {{ candidate }}"},
    }
    prompt = CHAT.prompt(ladder(prompts).roles[3], Question("Why?"), "So")
    assert "Why? True? So<|end|>" in prompt.text and prompt.text.endswith("So:")


TEXTS = st.lists(st.sampled_from([*'ab é?"\n', "<|end|>", "Yes", "日"]), min_size=1).map("".join)


@given(TEXTS, TEXTS.filter(str.strip))
def test_the_candidate_is_found_whatever_the_texts_hold(text, candidate):
    role, question = Role(name="r", like="verifier", readout="candidate"), Question(text)
    prompt = CHAT.prompt(role, question, candidate)
    count = landmark_in(CHAT, prompt, role, question, candidate)
    wanted = prompt.text[: prompt.text.rindex('"?<|end|>')].rstrip()
    assert len(CHAT.decode(prompt.tokens[:count])) >= len(wanted)
    assert not CHAT.decode(prompt.tokens[: count - 1]).startswith(wanted)


def test_a_template_that_hides_the_candidates_place_is_refused():
    template = "{{ question }}{% set shown = candidate %}{{ shown }}"
    role = Role(name="mine", like="verifier", readout="candidate", template=template)
    question = Question("Why?", origin="row 3")
    with pytest.raises(UserError, match="As mine, on row 3, the candidate cannot be found"):
        landmark_in(CHAT, CHAT.prompt(role, question, "x"), role, question, "x")


def test_a_forced_answer_stays_text_and_takes_the_models_spacing():
    before = tuple(encode("Answer:"))
    for reply, expected in ((" Yes", " x<|end|>"), ("\nYes", "\nx<|end|>"), ("", " x<|end|>")):
        tokens = spelt_like(CHAT, before, tuple(encode(reply)), "x<|end|>")
        assert CHAT.decode(tokens) == expected and TOKENIZER.eos_token_id not in tokens


def test_a_closing_full_stop_is_no_part_of_the_answer():
    assert tokens_through(CHAT, tuple(encode(" plus 7.\n")), "plus 7") == len(encode(" plus 7"))


def test_a_template_without_the_options_gets_a_warning(llama, tmp_path, caplog):
    role_set = ladder({"generator": {"template": "{{ question }} Which letter?"}})
    runner(llama, tmp_path, tiny.open_items(1), role_set)
    runner(llama, tmp_path, tiny.items(1))
    assert not caplog.text
    runner(llama, tmp_path, tiny.items(1), role_set)
    assert "generator shows neither `options` nor `choices`" in caplog.text
