import os
from pathlib import Path

import pytest
from project import ROOT, run_command

from roleprobe.errors import UserError
from roleprobe.logs import reporting
from roleprobe.models.describe import Shape
from roleprobe.planning import gpus
from roleprobe.planning.batches import Batch, plan_batches
from roleprobe.planning.config import load_config
from roleprobe.planning.plan import Plan

LEAST = {"models": [{"name": "m", "id": "m"}], "datasets": [{"name": "d", "source": "facts"}]}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"modles": []}, "modles: unknown key. Did you mean `models`"),
        ({"models": [{"name": "m"}]}, r"models\[0\].id: is required"),
        ({"models": {"name": "m", "id": "m"}}, "models: Input should be a list"),
        (
            {"models": [{"name": "m", "id": "m", "layers": [0]}]},
            r"models\[0\].layers.*greater than 0",
        ),
        ({"models": [{"name": "../m", "id": "m"}]}, r"models\[0\].name"),
        ({"models": LEAST["models"] * 2}, "the name 'm' is taken"),
        ({"datasets": [{"name": "published", "source": "facts"}]}, "'published' is taken"),
        ({"probe": {"kind": "forest"}}, "probe.kind: use one of"),
        ({"prompts": {"verifier": {"words": [True, False]}}}, "Quote them"),
        ({"variants": [{"name": "v", "probe": {"c": 1}}]}, r"variants\[0\].probe.c: unknown key"),
    ],
)
def test_a_config_error_names_the_key(changes, message):
    with pytest.raises(UserError, match=message):
        load_config(LEAST | changes, [])


def test_only_a_partial_config_amends_the_default(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("config").mkdir()
    Path("config/config.yaml").write_text(f"{LEAST | {'prompts': {'system': 'Mine.'}}}")
    assert load_config({"probe": {"folds": "4"}}, []).prompts.system == "Mine."
    assert load_config(LEAST, []).prompts.system is None


def test_another_revision_is_another_extraction(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("roleprobe.planning.plan.shape_of", lambda _: Shape(4, 8, 100))
    folders = set()
    for keys in (
        {"revision": "a" * 40},
        {"revision": "b" * 40},
        {"revision": "a" * 40, "layers": [1]},
    ):
        config = load_config(LEAST | {"models": [{"name": "m", "id": "owner/name", **keys}]}, [])
        folders.add(Plan(config).studies["d/m"].exports)
    assert len(folders) == 2


def test_finished_batches_stay_and_the_rest_make_one_more(tmp_path):
    done, half = Batch(1, (2, 80), ("a",), 2), Batch(2, (3,), ("a",), 2)
    for folder in [*done.folders(tmp_path), half.folders(tmp_path)[0]]:
        folder.mkdir(parents=True)
    assert plan_batches(tmp_path, [(2, "a")], 5) == [done]
    assert plan_batches(tmp_path, [(2, "a"), (3, "a")], 2) == [done, half]


def test_jobs_side_by_side_get_different_gpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(gpus, "visible_gpus", lambda: dict.fromkeys("abcd", 8.0))
    with gpus.claim_gpus(2):
        assert os.environ["CUDA_VISIBLE_DEVICES"] == "a,b"
        with gpus.claim_gpus(2):
            assert os.environ["CUDA_VISIBLE_DEVICES"] == "c,d"


def test_a_token_never_reaches_a_log(tmp_path):
    token = "hf_" + "x" * 34
    with pytest.raises(SystemExit), reporting(tmp_path / "log"):
        raise RuntimeError(f"refused {token}")
    assert "refused [token]" in (log := (tmp_path / "log").read_text()) and token not in log


@pytest.mark.parametrize(
    "config",
    [ROOT / "config/paper.yaml", *sorted(ROOT.glob("config/examples/*.yaml"))],
    ids=lambda p: p.stem,
)
def test_the_shipped_configs_dry_run(config, tmp_path):
    # The paper's model is gated, and its config must plan without it.
    offline = {"HF_HUB_OFFLINE": "1"} if config.stem == "paper" else {}
    command = ["roleprobe", "run", "--dry-run", "--configfile", config]
    run = run_command(command, tmp_path, env=os.environ | offline)
    assert run.rules["extract"] and run.rules["html_report"] == run.rules["tables"] > 0
