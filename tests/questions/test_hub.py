import threading
from http.server import ThreadingHTTPServer

import huggingface_hub
import pytest
from huggingface_hub import constants
from questions.hub_stand_in import Handler, Repository
from questions.quizzes import QUIZ, brief, json_lines, parquet, records

from roleprobe.errors import UserError
from roleprobe.questions.builtin import BUILT_IN
from roleprobe.questions.hub_files import split_files
from roleprobe.questions.selection import select_items
from roleprobe.questions.settings import Dataset, Source
from roleprobe.questions.sources import load_questions

CARD = b"""---
configs:
- config_name: short
  data_files:
  - {split: exam, path: "parts/s*.jsonl"}
- config_name: long
  data_files: parts/long.jsonl
---
"""
OPTIONS = ["elm", "oak", "ash"]
ARC = {"id": "x", "choices": {"text": OPTIONS, "label": ["1", "2", "3"]}, "answerKey": "2"}
PRO = {"question_id": 7, "options": OPTIONS, "answer": "B", "answer_index": 1, "category": "trees"}
TRIVIA = {"question_id": "x", "answer": {"aliases": ["Quercus"], "value": "oak"}}
LAYOUTS = {
    "mmlu": ("all/test", {"subject": "trees", "choices": OPTIONS, "answer": 1}, (1, (), "trees")),
    "mmlu_pro": ("data/test", PRO, (1, (), "trees")),
    "arc_easy": ("ARC-Easy/test", ARC, (1, (), "")),
    "arc_challenge": ("ARC-Challenge/test", ARC, (1, (), "")),
    "gsm8k": ("main/test", {"answer": "One and one.\n#### 2"}, (None, ("2",), "")),
    "nq_open": ("nq_open/validation", {"answer": ["oak", "an oak"]}, (None, ("oak", "an oak"), "")),
    "trivia_qa": ("rc.nocontext/validation", TRIVIA, (None, ("oak", "Quercus"), "")),
}


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.repositories = {}
    endpoint = f"http://127.0.0.1:{server.server_port}"
    for name, value in {
        "ENDPOINT": endpoint,
        "HUGGINGFACE_CO_URL_TEMPLATE": endpoint + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "cache"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
    }.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setenv("no_proxy", "*")
    huggingface_hub.close_session()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()
    huggingface_hub.close_session()


@pytest.fixture
def quiz_repository(hub):
    parts = {"s1": QUIZ[:2], "s2": QUIZ[2:], "long": QUIZ[:1]}
    files = {f"parts/{name}.jsonl": json_lines(records(q)).encode() for name, q in parts.items()}
    hub.repositories["someone/quiz"] = Repository({"README.md": CARD, **files})
    return hub.repositories["someone/quiz"]


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_built_in_is_read_at_its_pinned_revision(hub, name, caplog):
    path, columns, expected = LAYOUTS[name]
    files = {
        f"{path}-00000-of-00001.parquet": parquet([{"question": "Which has acorns?", **columns}]),
        f"{path.split('/')[0]}/train-00000-of-00001.parquet": b"another split",
        "other/test-00000-of-00001.parquet": b"another configuration",
    }
    preset = BUILT_IN[name].preset
    hub.repositories[preset.source] = Repository(files, preset.revision)
    (question,) = load_questions(Source(source=name))
    assert (question.answer, question.accepted, question.subject) == expected
    assert "Pin it" not in caplog.text


def test_the_card_says_which_files_make_a_split(quiz_repository, caplog):
    assert brief(load_questions(Source(source="someone/quiz", config="short"))) == QUIZ
    assert f"`revision: {quiz_repository.commit}`" in caplog.text


def test_a_download_serves_again_offline(quiz_repository, monkeypatch):
    source = Source(source="someone/quiz", config="short")
    online = load_questions(source)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert load_questions(source) == online
    with pytest.raises(UserError, match="not in the cache"):
        load_questions(Source(source="someone/quiz", config="long"))


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, "Set `config` to one of: long, short"),
        ({"config": "short", "split": "test"}, "Set `split` to one of: exam"),
        ({"revision": "v9"}, "no revision v9"),
        ({"source": "someone/else"}, "neither a path here nor a dataset"),
    ],
)
def test_what_is_missing_is_named(quiz_repository, keys, expected):
    with pytest.raises(UserError, match=expected):
        load_questions(Source(**{"source": "someone/quiz", **keys}))


def test_a_gated_dataset_says_how_to_get_access(quiz_repository):
    quiz_repository.gated = True
    with pytest.raises(UserError, match=r"gated\. Accept its terms"):
        load_questions(Source(source="someone/quiz", config="short"))


@pytest.mark.parametrize("call", ["any", "tree", "resolve"])
@pytest.mark.parametrize(
    ("status", "said", "expected"),
    [
        (401, "Invalid credentials in Authorization header", "not accept your token"),
        (401, "Invalid username or password.", "token that is still valid"),
        (403, "Missing read permission", "forbidden.*Missing read permission"),
        (429, "Slow down", "rate limit"),
        (503, "Down", "the hub failed"),
    ],
)
def test_a_refusal_names_its_cause(quiz_repository, monkeypatch, call, status, said, expected):
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # The client waits between retries.
    quiz_repository.failure = call, status, said
    with pytest.raises(UserError, match=f"HTTP {status}.*{expected}"):
        load_questions("someone/quiz", config="short")


@pytest.mark.parametrize("hidden", [{"label": -1}, {"label": ""}, {"label": None}, {}])
def test_a_split_without_labels_names_the_others(hub, hidden):
    row = {"question": "Which has acorns?", "choices": OPTIONS}
    files = {
        "test.parquet": parquet([row | hidden] * 2),
        "validation.parquet": parquet([row | {"label": "B"}]),
    }
    hub.repositories["someone/quiz"] = Repository(files)
    with pytest.raises(UserError, match=r"'test' of someone/quiz has no gold.*of: validation"):
        load_questions("someone/quiz")
    assert load_questions("someone/quiz", split="validation")[0].answer == 1
    assert load_questions("someone/quiz", need_answers=False)[0].answer is None


def test_examples_may_come_from_another_split(hub):
    files = {"test.parquet": parquet(records(QUIZ[:3])), "dev.parquet": parquet(records(QUIZ[3:]))}
    hub.repositories["someone/quiz"] = Repository(files)
    dataset = Dataset(name="q", source="someone/quiz", examples={"count": 2, "split": "dev"})
    items = select_items(dataset)
    assert brief(item.question for item in items) == QUIZ[:3]
    assert sorted(brief(items[0].examples)) == sorted(QUIZ[3:])


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("*.csv", ["a.csv"]), ("x/**/*.csv", ["x/b.csv", "x/y/c.csv"]), ("./x/?.csv", ["x/b.csv"])],
)
def test_a_card_s_patterns_are_globs(pattern, expected):
    files = ["a.csv", "x/b.csv", "x/y/c.csv"]
    assert split_files(Source(source="a/b"), files, [{"data_files": pattern}]).files == expected


def test_an_unreachable_hub_says_what_to_do(hub, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # The client waits between retries.
    hub.shutdown()
    hub.server_close()
    with pytest.raises(UserError, match=r"cannot be reached.*downloaded copy"):
        load_questions(Source(source="mmlu"))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["train.csv", "my_test.csv"], ["my_test.csv"]),
        (["questions.jsonl", "dataset_infos.json"], ["questions.jsonl"]),
        (["test.csv", "test.parquet"], ["test.parquet"]),
        (["default/test/0.parquet", "default/train/0.parquet"], ["default/test/0.parquet"]),
    ],
)
def test_without_a_card_the_paths_say_which_files_make_a_split(files, expected):
    assert split_files(Source(source="someone/quiz"), files, None).files == expected


def test_a_loading_script_is_never_run():
    with pytest.raises(UserError, match="never run"):
        split_files(Source(source="someone/quiz"), ["quiz.py", "README.md"], None)
