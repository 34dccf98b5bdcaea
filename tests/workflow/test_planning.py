import json
from pathlib import Path

import pytest
from project import ROOT, Project

from roleprobe.errors import UserError
from roleprobe.files.atomic import write_text
from roleprobe.findings.names import FROM_SCORES
from roleprobe.logs import reporting
from roleprobe.models.describe import Shape
from roleprobe.workflow.as_read import HASHES
from roleprobe.workflow.code import INERT_IN_EXTRACTION, PACKAGE, PLUG_INS, code_files
from roleprobe.workflow.config import load_config, load_config_files
from roleprobe.workflow.passes import MANIFEST
from roleprobe.workflow.plan import Plan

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


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("datasets: []\nprobe: {}\ndatasets: []\n", "`datasets` twice, on lines 1 and 3"),
        ("probe:\n  pca: 4\n  'pca': 8\n", "`probe.pca` twice, on lines 2 and 3"),
        ("models:\n- {name: a}\n- {id: a, id: b}\n", r"`models\[1\].id` twice"),
        ('{\n\t"ladder": true,\n\t"ladder": false\n}', "`ladder` twice, on lines 2 and 3"),
    ],
)
def test_a_key_given_twice_is_refused(tmp_path, text, message):
    (path := tmp_path / "config.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        load_config(LEAST, [path])


def test_a_key_may_override_one_that_is_merged_in(tmp_path):
    (path := tmp_path / "config.yaml").write_text(
        "models:\n- &first {name: a, id: m}\n- {<<: *first, name: b}\n"
    )
    assert [model.name for model in load_config_files([path]).models] == ["a", "b"]


@pytest.fixture
def plan(tmp_path, monkeypatch):
    """Plans a config whose model is on no hub."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("roleprobe.workflow.entries.shape_of", lambda _: Shape(4, 8, 100))

    def planned(model=(), search=(), **sections):
        models = [{"name": "m", "id": "owner/name", "revision": "a" * 40, **dict(model)}]
        return Plan(load_config(LEAST | {"models": models} | sections, []), search)

    return planned


def finish(plan, parts=None):
    """Leaves on disk what the jobs of its passes would."""
    for folder, planned in plan.passes.items():
        write_text(HASHES / plan.datasets["d"].signature, "as read")
        opened = planned.model_copy(update={"questions": "as read"})
        write_text(folder / MANIFEST, opened.model_dump_json())
        for part in planned.part_folders(folder)[:parts]:
            part.mkdir(exist_ok=True)


def test_finished_passes_stay_and_the_rest_make_one_more(plan):
    finish(first := plan({"layers": [2, 4]}))
    assert list(plan({"layers": [4]}, extraction={"jobs": 5}).passes) == list(first.passes)
    wider = {"model": {"layers": [2, 3]}, "extraction": {"jobs": 2}}
    finish(second := plan(**wider), parts=1)
    assert [found.layers for found in second.passes.values()] == [(2, 4), (3,)]
    assert list(plan(**wider).passes) == list(second.passes), "a pass that was cut short resumes"


@pytest.mark.parametrize(
    "change",
    [
        {"model": {"revision": "b" * 40}},
        {"model": {"dtype": "bfloat16"}},
        {"final_norm": True},
        {"ladder": False},
        {"datasets": [{"name": "d", "source": "facts", "prompts": {"system": "Hello."}}]},
    ],
)
def test_what_can_change_an_activation_makes_another_pass(plan, change):
    finish(first := plan())
    assert plan().passes.keys() == first.passes.keys()
    assert plan(**change).passes.keys().isdisjoint(first.passes)


def test_a_graders_file_is_found_beside_the_config_and_watched(plan, tmp_path):
    write_text(file := tmp_path / "configs/mine.py", "def grade(reply, accepted): return True")
    keys = {"datasets": [{"name": "d", "source": "facts", "grader": "mine.py:grade"}]}
    finish(first := plan(search=[file.parent], **keys))
    dataset = first.datasets["d"]
    assert dataset.settings.grader == f"{file}:grade"
    file.write_text("def grade(reply, accepted): return False")
    edited = plan(search=[file.parent], **keys)
    assert edited.datasets["d"].grader_code != dataset.grader_code
    assert edited.passes.keys() == first.passes.keys()


def test_the_extractions_code_holds_no_reader_and_no_analysis():
    files = code_files("extraction.export", INERT_IN_EXTRACTION)
    names = {path.relative_to(PACKAGE).as_posix() for path in files}
    assert {"engine/hooked_model.py", "prompts/chat.py", "questions/question.py"} <= names
    assert any("grad" in name for name in names)
    idle = ("questions/formats", "questions/layout", "questions/hub", "questions/facts", "probes/")
    assert not [name for name in names if name.startswith((*idle, "__init__"))]


def test_code_that_is_imported_by_name_is_hashed_too():
    hashed = {path.stem for path in code_files("findings.merge") if path.parent.name == "findings"}
    assert hashed >= set(FROM_SCORES.values())
    # These start jobs or run the user's code. Any other would hide a module from the hashes.
    starters = ("__init__.py", "workflow/", "study/products.py", "grading/graders.py")
    for path in PACKAGE.rglob("*.py"):
        name = str(path.relative_to(PACKAGE))
        if "import_module(" in path.read_text() and not name.startswith(starters):
            assert name.removesuffix(".py").removesuffix("/__init__").replace("/", ".") in PLUG_INS


def test_a_module_name_that_matches_nothing_is_an_error():
    with pytest.raises(LookupError, match="moved"):
        code_files("extraction.export", ("extraction.moved",))


def test_a_datasets_prompts_lie_between_the_configs_and_a_variants(plan):
    own = {"system": "Dataset.", "generator": {"prefill": "Dataset:"}}
    studies = plan(
        prompts={"system": "Config.", "generator": {"cue": "Config:"}},
        datasets=[
            {"name": "d", "source": "facts"},
            {"name": "e", "source": "facts", "prompts": own},
        ],
        variants=[{"name": "v", "prompts": {"system": "Variant."}}],
    ).studies
    found = {
        path: (study.role_set.system, study.role_set.roles[0].prefill, study.role_set.roles[0].cue)
        for path, study in studies.items()
    }
    assert found == {
        "d/m": ("Config.", None, "Config:"),
        "d/m/variants/v": ("Variant.", None, "Config:"),
        "e/m": ("Dataset.", "Dataset:", "Config:"),
        "e/m/variants/v": ("Variant.", "Dataset:", "Config:"),
    }


def test_a_studys_recorded_config_plans_the_same_study(plan):
    datasets = [{"name": "d", "source": "facts", "prompts": {"system": "Mine."}}]
    first = plan(datasets=datasets, variants=[{"name": "v", "readout": "answer_token"}])
    for study in first.studies.values():
        again = Plan(load_config(json.loads(first.describe(study))["config"], [])).studies["d/m"]
        assert (again.role_set, again.readout) == (study.role_set, study.readout)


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
@pytest.mark.slow
def test_the_shipped_configs_dry_run(config, tmp_path, monkeypatch):
    if config.stem == "paper":
        # The paper's model is gated, and its config must plan without it.
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    project = Project(tmp_path)
    project.config_file = config
    run = project.run("--dry-run", program="roleprobe")
    assert run.rules["extract"] and run.rules["html_report"] == run.rules["tables"] > 0
