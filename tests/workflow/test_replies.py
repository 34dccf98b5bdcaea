"""A server's replies in the workflow: a rule of their own, which the reading does not wait on."""

import shutil

import pandas as pd
import pytest
import tiny
from project import STUDY, Project
from server_stand_in import serving

pytestmark = pytest.mark.slow

ANSWERS = f"{STUDY}/answers/generator.parquet"
KEY = "a-key-for-this-test"


def test_the_server_and_the_reading_take_turns(llama, tmp_path, monkeypatch):
    monkeypatch.setenv("ROLEPROBE_SERVER_KEY", KEY)
    generator = {"reasoning_tokens": 4, "temperature": 1}
    project = Project(tmp_path / "p", llama, prompts={"generator": generator}, ladder=False)
    project.amend("datasets", questions=6)
    project.amend("extraction", way="auto", jobs=2)

    def write(model):
        with serving(model, key=KEY) as server:
            project.amend("models", server={"url": server.url})
            return project.run("replies", "--printshellcmds")

    first = write(tiny.make_model(seed=1))
    assert first.rules["write_replies"] == 1 and "extract" not in first.rules
    assert "It has other weights" in project.run(ANSWERS, succeeds=False).log
    assert write(tiny.make_model()).rules["write_replies"] == 1
    assert "write_replies" not in project.run(ANSWERS, f"{STUDY}/extraction.json").rules
    [server] = project.json(f"{STUDY}/extraction.json")["servers"]
    assert server["model"] == "served" and server["same"] == server["tokens"] > 0
    assert pd.read_parquet(project.folder / ANSWERS)["reasoning"].nunique() == 6
    assert not any(KEY.encode() in p.read_bytes() for p in tmp_path.rglob("*") if p.is_file())

    project.amend("models", server={"url": "http://127.0.0.1:1/v1", "requests": 3})
    assert not project.planned(ANSWERS)

    # A server does not repeat its samples, and a layer must not be read after other ones.
    shutil.rmtree(project.folder / "cache")
    project.amend("models", layers=[2, 3])
    with serving(tiny.make_model(), key=KEY) as server:
        server.write = lambda body, most, write=server.write: write(body | {"seed": 1}, most)
        project.amend("models", server={"url": server.url})
        added = project.run(f"{STUDY}/activations/generator/layer3.parquet", succeeds=False)
    assert "read after other reasoning" in added.log


def test_check_refuses_other_weights_before_a_run(llama, tmp_path, cli, monkeypatch):
    project = Project(tmp_path / "p", llama, prompts={"generator": {"reasoning_tokens": 4}})
    project.configure(ladder=False, extraction={})
    monkeypatch.chdir(project.folder)
    for seed, said in ((1, "It has other weights"), (0, "were this model's likeliest")):
        with serving(tiny.make_model(seed=seed)) as server:
            project.amend("models", server={"url": server.url})
            code, *texts = cli("check", "--configfile", "study.yaml", "--questions=2", "--here")
        assert code == seed and said in "".join(texts)
