import json
import shutil

import numpy as np
import pandas as pd
import plain
import pyarrow.parquet as pq
import pytest
import tiny
import yaml
from project import ROOT, STUDY, Project
from recompute import (
    assert_controls_follow_from_scores,
    assert_tables_follow_from_scores,
    assert_the_ladder_follows_from_scores,
    assert_the_plain_table_follows_from_scores,
)

from roleprobe.probes.settings import Probing

pytestmark = pytest.mark.slow


def test_the_tables_follow_from_the_scores(finished):
    assert_tables_follow_from_scores(finished.folder / STUDY)
    assert_controls_follow_from_scores(finished.folder / STUDY)
    assert_the_ladder_follows_from_scores(finished.folder / STUDY)
    assert_the_plain_table_follows_from_scores(finished.folder / STUDY)


def test_every_stored_file_carries_its_format_version(finished):
    for path in (finished.folder / "results").rglob("*.parquet"):
        assert json.loads(pq.read_schema(path).metadata[b"roleprobe"])["format_version"] == 1
    provenance = finished.json(f"{STUDY}/provenance.json")
    assert provenance["format_version"] == 1
    for monitor in ("monitor", "answer_monitor"):
        assert finished.json(f"{STUDY}/{monitor}/monitor.json")["format_version"] == 3
    assert provenance["config"]["probe"] == Probing(folds=3, pca=8).model_dump()
    assert provenance["device"] and provenance["model_revision"] and provenance["data_hash"]
    assert provenance["packages"]["transformers"]


def test_the_papers_path_on_a_llama_of_32_blocks(tmp_path):
    model = tiny.save_model(tmp_path / "llama", num_hidden_layers=32, initializer_range=0.1)
    project = Project(tmp_path / "a folder with spaces", model)
    (folder := project.folder / "mmlu test").mkdir()
    rows = [[r["question"], *r["choices"], r["answer"]] for r in tiny.sums(70)]
    for name, part in (("algebra", rows[:40] + rows[:3]), ("logic", rows[40:])):
        pd.DataFrame(part).to_csv(folder / f"{name}_test.csv", header=False, index=False)
    paper = yaml.safe_load((ROOT / "config/paper.yaml").read_text())
    project.configure(**paper, extraction={"jobs": 2}, ladder=False)
    project.amend("models", id=str(model), revision=None)
    project.amend("datasets", source=folder.name)
    study = "results/mmlu/llama-3.1-8b"

    first = project.run(f"{study}/activations/verifier/layer32.parquet")
    assert first.rules["extract"] == 2 and "probe" not in first.rules
    assert (project.folder / study / "answers/verifier.parquet").exists()
    answers = pd.read_parquet(project.folder / study / "answers/verifier.parquet")
    stored = pd.read_parquet(project.folder / study / "activations/verifier/layer32.parquet")
    assert len(stored) == 2 * 73
    reference, tokenizer = (
        tiny.make_model(num_hidden_layers=32, initializer_range=0.1),
        tiny.make_tokenizer(),
    )
    for row in stored.merge(answers, on=["question_id", "candidate"]).iloc[::12].itertuples():
        tokens = tokenizer.encode(row.prompt, add_special_tokens=False)
        assert (
            plain.relative_error(row.activation, plain.forward(reference, tokens)[0][32, -1]) < 1e-4
        )

    rest = project.run("--dry-run")
    assert "extract" not in rest.rules and rest.rules["probe"] == 35
    project.run(f"work/studies/{study.removeprefix('results/')}/fits/layer32/fold4.safetensors")


def test_variants_share_a_pass_and_an_added_role_grows_the_matrix(project):
    template = "{{ question }}\n{{ options }}\nGrade {{ candidate_text }}."
    project.configure(
        roles=[{"name": "grader", "like": "verifier", "template": template, "words": ["B", "C"]}],
        variants=[
            {"name": "token", "readout": "answer_token", "probe": {"kind": "mean_difference"}},
            {"name": "polite", "prompts": {"system": "Please."}},
        ],
    )
    assert project.run("results/index.html").rules["extract"] == 2
    assert (
        len(pd.read_csv(project.folder / STUDY / "variants/token/tables/transfer_matrix.csv")) == 16
    )
    headlines = pd.read_csv(project.folder / "results/comparison/headlines.csv")
    ceiling = headlines[headlines["signal"] == "within_generator"].set_index("variant")
    assert list(ceiling["readout"]) == ["before_answer", "answer_token", "before_answer"]
    np.testing.assert_allclose(
        ceiling["shift_from_default"], ceiling["value"] - ceiling["value"]["default"], atol=1e-8
    )
    assert ceiling["value"].nunique() == 3
    assert "How far the variants move" in (project.folder / "results/index.html").read_text()


def test_the_causal_test_is_part_of_the_default_target(finished, tmp_path):
    project = finished.copy(tmp_path / "project")
    project.configure(causal={"questions": 2})
    planned = project.planned()
    assert {"intervene", "causal_tables"} <= planned and not planned & {"extract", "probe"}
    project.run(f"{STUDY}/tables/causal.csv")
    assert pd.read_csv(project.folder / STUDY / "tables/causal.csv")["effect"].notna().any()
    project.configure(ladder=False)
    assert "The causal test cannot run" in project.run("--dry-run", succeeds=False).log
    project.configure(causal={})
    project.run("--force", "work/models/tiny.json")
    study = project.folder / STUDY
    assert not [*study.glob("*/*causal*"), *study.glob("causal/*"), *study.glob("answer_monitor")]


def test_too_few_of_a_class_stop_the_run_and_keep_the_activations(project):
    project.amend("probe", folds=30)
    run = project.run(f"{STUDY}/tables/headline.csv", succeeds=False)
    assert "30 folds need at least 30 of each" in run.log and "Traceback" not in run.log
    assert (project.folder / STUDY / "activations/generator/layer2.parquet").exists()
    assert not list(project.folder.rglob("*.partial"))


@pytest.mark.parametrize(
    ("section", "keys", "message"),
    [
        ("probe", {"fold": 3}, "probe.fold: unknown key. Did you mean `folds`?"),
        ("models", {"layers": [9]}, "has 4 layers, but `layers` is [9]"),
    ],
)
def test_a_bad_config_stops_before_any_job(project, section, keys, message):
    project.amend(section, **keys)
    run = project.run(succeeds=False)
    assert message in run.log and not run.rules and "Traceback" not in run.log


def test_a_key_given_twice_stops_snakemake(fresh):
    with (fresh.folder / "study.yaml").open("a") as config:
        config.write("datasets: [{name: other, source: facts}]\n")
    assert "has `datasets` twice" in fresh.run("--dry-run", succeeds=False).log


def test_another_snakefile_imports_the_workflow(project):
    shutil.rmtree(project.folder / "results")
    (project.folder / "Snakefile").write_text(
        f"module study:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n    config: config\n\n"
        "use rule * from study as roleprobe_*\n"
    )
    project.root = project.folder
    assert project.run("--dry-run").rules["roleprobe_html_report"] == 1
    project.run(f"{STUDY}/answers/generator.parquet")
    assert len(pd.read_parquet(project.folder / STUDY / "answers/generator.parquet")) == 36
    # Written in place, it would change the extraction's own file too: they are linked.
    (project.folder / STUDY / "answers/generator.parquet").unlink()
    (project.folder / STUDY / "answers/generator.parquet").write_text("replaced")
    assert project.planned(f"{STUDY}/answers/generator.parquet") == {"roleprobe_answers"}


def test_snakemakes_own_report(project):
    project.run("--report", "all.html")
    page = (project.folder / "all.html").read_text()
    assert all(text in page for text in ("Figures", "Tables", "third bar is as high"))
