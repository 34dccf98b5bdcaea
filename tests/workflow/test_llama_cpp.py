"""A real model, served by a real llama.cpp. `.ci/run` installs it."""

import os
import shutil

import pandas as pd
import pytest
import yaml
from project import ROOT, Project

import roleprobe
from roleprobe.errors import UserError
from roleprobe.models.files import locate
from roleprobe.models.settings import Checkpoint

if not (os.environ.get("CI") or shutil.which("llama-server")):
    pytest.skip("needs llama.cpp's llama-server", allow_module_level=True)
pytest.importorskip("gguf")
import llama_cpp

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("llama.cpp")]

[MODEL] = yaml.safe_load((ROOT / "config/smoke.yaml").read_text())["models"]
STUDY, LAYER = "results/sums/small", 20
PROMPTS = {"generator": {"answer_tokens": 8}, "verifier": {"prefill": ""}}
PAIRS = [(1, 1), (2, 2), (3, 2), (5, 5), (2, 3), (10, 10), (4, 4), (2, 1)]
PAIRS += [(387, 476), (958, 67), (749, 888), (666, 579), (97, 859), (478, 395)]


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    checkpoint = Checkpoint(id=MODEL["id"], revision=MODEL["revision"])
    return locate(checkpoint, tmp_path_factory.mktemp("hashes")).folder


def extract(questions, **keys):
    keys |= {"revision": MODEL["revision"], "layers": [LAYER], "ladder": False}
    return roleprobe.extract(MODEL["id"], questions, **{"prompts": PROMPTS} | keys)


def test_a_study_through_it_has_the_local_replies(weights, tmp_path):
    project = Project(tmp_path / "p")
    project.folder.mkdir()
    sums = pd.DataFrame({"question": f"What is {a} + {b}?", "answer": str(a + b)} for a, b in PAIRS)
    sums.to_csv(project.folder / "sums.csv", index=False)
    with llama_cpp.serving(llama_cpp.write_gguf(weights, tmp_path / "m.gguf")) as url:
        project.configure(
            models=[MODEL | {"name": "small", "layers": [LAYER], "server": {"url": url}}],
            datasets=[{"name": "sums", "source": "sums.csv", "questions": "all"}],
            prompts=PROMPTS,
            ladder=False,
            probe={"folds": 3, "pca": 4},
            bootstrap={"resamples": 40},
        )
        project.run("replies")
    project.run(f"{STUDY}/summary.md")
    study = project.folder / STUDY
    [server] = project.json(f"{STUDY}/extraction.json")["servers"]
    assert not server["token_ids"] and server["shortfall"] < 0.01
    assert f"{server['same']} were this model's likeliest" in (study / "summary.md").read_text()

    served = roleprobe.Activations.open(study)
    local = extract(served.items, cache=project.folder / "cache")
    replies = [own.answers("generator")["reply"].to_pylist() for own in (served, local)]
    # It holds keys and values in 16 bits, which may turn a near tie.
    assert sum(map(str.__ne__, *replies)) <= 1


def test_other_weights_are_caught(weights, tmp_path):
    """The same model, with two blocks in the middle changed places."""
    swapped = llama_cpp.write_gguf(weights, tmp_path / "m.gguf", swapped=(11, 22))
    asked = [
        roleprobe.Question(f"Why is the {x}?", accepted=(x,)) for x in ("sky blue", "sea salty")
    ]
    with llama_cpp.serving(swapped) as url, pytest.raises(UserError, match="other weights"):
        extract(asked, server={"url": url}, prompts={"generator": {"reasoning_tokens": 24}})
