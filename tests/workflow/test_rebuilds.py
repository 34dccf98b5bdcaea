"""The table in docs/running.md, row by row."""

import shutil

import pandas as pd
import pytest
import tiny
from project import STUDY, STUDY_TABLES, assert_same_results, marked_sums

pytestmark = pytest.mark.slow
EXTRACTION = {"questions", "fetch_model", "open_pass", "extract", "answers", "activations"}
FITS = {"folds", "basis", "probe", "cosine", "rivals", "controls", "fit_monitor"}


def prompts_of(project, role, where=None):
    answers = pd.read_parquet(project.folder / STUDY / f"answers/{role}.parquet")
    return set(
        answers["prompt"]
        if where is None
        else answers.loc[answers["prompt"].str.contains(where), "prompt"]
    )


def all_prompts(project):
    return set().union(
        *(prompts_of(project, r) for r in ("generator", "verifier", "self_verifier"))
    )


def test_nothing_comments_resources_and_batch_size_rerun_nothing(project):
    project.amend("extraction", batch_tokens=77, way="padded", jobs=2, gpus=0)
    with (project.folder / "study.yaml").open("a") as config:
        config.write("# a comment\n")
    (project.folder / "sums.jsonl").touch()
    project.edit_code("probes/folds.py", "\nimport ", "\n# a comment\nimport ")
    project.edit_code("engine/hooked_model.py", '"""', '"""A new word. ')
    assert not project.run(
        "--set-resources", "extract:mem_mb=123", "--set-threads", "probe=2"
    ).rules


def test_figure_code_reruns_figures_and_the_report(project):
    project.add_code("figures/study.py")
    assert project.planned() == {"figures", "html_report"}


def test_code_and_files_that_leave_the_questions_as_they_were_extract_nothing(project):
    project.add_code("questions/formats/json_values.py")
    project.add_code("extraction/progress.py")
    project.add_code("models/hub.py")
    records = [record | {"note": "new"} for record in marked_sums(40)]
    moved = tiny.write_questions(project.folder / "moved.jsonl", records)
    project.amend("datasets", source=moved.name)
    planned = project.planned()
    assert planned & (EXTRACTION | {"probe"}) == {"questions"} and "html_report" in planned
    assert set(project.run(f"{STUDY}/questions.parquet").rules) == {"questions", "study_record"}
    stored = pd.read_parquet(project.folder / STUDY / "questions.parquet")
    assert all(("note", "new") in pairs for pairs in stored["metadata"])

    project.add_code("engine/hooked_model.py")
    assert {"extract", "probe"} <= project.planned()


def test_a_forced_run_extracts_again(project):
    assert {"extract", "probe"} <= project.planned("--forceall")
    assert project.run("--forcerun", "extract", "--", *STUDY_TABLES).rules["extract"] == 1
    assert not project.planned(*STUDY_TABLES)


def test_bootstrap_settings_rerun_no_probe(project):
    project.amend("bootstrap", resamples=60)
    planned = project.planned()
    assert {"bootstrap", "tables", "figures", "monitor"} <= planned
    assert not planned & (EXTRACTION | FITS)
    assert "The report is" not in project.run(*STUDY_TABLES).log
    project.assert_equals_a_clean_run()


def test_probe_settings_and_code_load_no_model(project):
    project.amend("probe", pca=4)
    run = project.run(*STUDY_TABLES)
    assert run.rules["probe"] == 3 and not set(run.rules) & EXTRACTION
    project.assert_equals_a_clean_run()
    project.add_code("probes/kinds/logistic.py")
    planned = project.planned(*STUDY_TABLES)
    assert "probe" in planned and not planned & EXTRACTION


def test_a_layer_added_then_removed_leaves_the_others_alone(project, three_roles):
    patterns = ("results/**/layer2.parquet", "work/studies/**/layer2/*", "results/**/answers/*")
    before = [project.stamps(pattern) for pattern in patterns]
    project.amend("models", layers=[2, 4])
    added = project.run(*STUDY_TABLES)
    assert (added.rules["extract"], added.rules["probe"], added.wildcards("layer")) == (1, 3, {"4"})
    project.assert_equals_a_clean_run()

    project.amend("models", layers=[2])
    removed = project.run()
    assert not removed.wildcards("layer") and not set(removed.rules) & EXTRACTION
    assert [project.stamps(pattern) for pattern in patterns] == before
    assert_same_results(project.folder / "results", three_roles.folder / "results")


@pytest.mark.parametrize("section", ["models", "datasets"])
def test_a_model_or_dataset_added_then_removed(project, three_roles, section, tmp_path):
    [first] = project.config[section]
    if section == "models":
        other = {"id": str(tiny.save_model(tmp_path / "other", "qwen2", seed=3))}
    else:
        # It shares ten questions with the first.
        path = tiny.write_questions(project.folder / "other.jsonl", marked_sums(40, start=30))
        other = {"source": path.name, "questions": "all"}
    before = project.stamps(f"{STUDY}/**/*.*")
    project.configure(**{section: [first, first | other | {"name": "other"}]})
    comparison = ["results/comparison/headlines.csv"]
    added = project.run(*comparison)
    assert (added.rules["extract"], added.rules["probe"], added.rules["tables"]) == (1, 3, 1)
    assert project.stamps(f"{STUDY}/**/*.*") == before
    assert set(pd.read_csv(project.folder / comparison[0])[section[:-1]]) == {
        first["name"],
        "other",
    }
    if section == "datasets":
        crossed = pd.read_csv(project.folder / "results/comparison/dataset_transfer.csv")
        crossed = crossed.query("train_dataset == 'other' and test_dataset == 'sums'")
        used = pd.read_parquet(project.folder / "work/questions/sums.parquet")["question"]
        shared = len(set(used) & {record["question"] for record in marked_sums(40, start=30)})
        assert list(crossed["shared_rows"]) == [shared, shared, 2 * shared, 2 * shared] and shared
        assert crossed["auc"].notna().all()
    assert added.rules["against_peer"] == 2 * (section == "models")
    project.assert_equals_a_clean_run(comparison)

    project.configure(**{section: [first]})
    assert set(project.run().rules) == {"compare", "comparison_figure", "index"}
    assert_same_results(project.folder / "results", three_roles.folder / "results")


def test_more_questions_cost_only_the_new_ones(project):
    before = all_prompts(project)
    project.amend("datasets", questions=40)
    run = project.run(*STUDY_TABLES)
    assert 12 <= run.prompts == len(all_prompts(project) - before) <= 16
    project.assert_equals_a_clean_run()


def test_an_edited_question_costs_only_its_prompts(project):
    project.amend("datasets", sample="first")
    project.run(f"{STUDY}/answers/generator.parquet")
    records = marked_sums(40)
    records[3]["question"] = "Edited: " + records[3]["question"]
    tiny.write_questions(project.folder / "sums.jsonl", records)
    run = project.run(*STUDY_TABLES)
    assert 3 <= run.prompts <= 4 and len(prompts_of(project, "verifier", "Edited")) == 2
    project.assert_equals_a_clean_run()


def test_one_roles_prompt_reruns_that_role_and_those_that_depend_on_it(project):
    before, verifier = all_prompts(project), prompts_of(project, "verifier")
    project.configure(prompts={"generator": {"template": "{{ question }}\n{{ options }}\n{pick}"}})
    run = project.run(*STUDY_TABLES)
    assert prompts_of(project, "verifier") == verifier
    assert 36 < run.prompts == len(all_prompts(project) - before) < 72
    project.assert_equals_a_clean_run()


def test_a_changed_model_reruns_everything_of_it(project, model, tmp_path):
    own = shutil.copytree(model, tmp_path / "model")
    project.amend("models", id=str(own))
    answers = f"{STUDY}/answers/generator.parquet"
    # The same weights in another folder are still cached.
    assert project.run(answers).prompts == 0
    tiny.make_tokenizer("Hello " + tiny.TEMPLATE).save_pretrained(own)
    assert project.run(answers).prompts >= 3 * 36
    project.amend("models", dtype="bfloat16")
    assert {"extract", "probe"} <= project.planned()
    project.amend("models", dtype="auto")
    tiny.make_model(seed=1).save_pretrained(own)
    run = project.run(*STUDY_TABLES)
    assert run.prompts == len(all_prompts(project)) and run.rules["probe"] == 3
    project.assert_equals_a_clean_run()


def test_an_edited_grader_regrades_without_the_model(fresh):
    records = [{"question": f"Word {n}?", "answer": f"w{n}", "said": "w0"} for n in range(6)]
    tiny.write_questions(fresh.folder / "sums.jsonl", records)
    fresh.amend("datasets", questions="all", grader="mine.py:grade", columns={"response": "said"})
    answers = f"{STUDY}/answers/generator.parquet"
    states = f"{STUDY}/activations/self_verifier/layer2.parquet"
    for verdict, label in ((True, 0), (False, 1)):
        (fresh.folder / "mine.py").write_text(f"def grade(reply, accepted): return {verdict}\n")
        run = fresh.run(answers, states)
        for path in (answers, states):
            assert list(pd.read_parquet(fresh.folder / path)["label"]) == [label] * 6
        assert run.rules["extract"] == verdict
    (fresh.folder / "mine.py").write_text("def grade(r, a): return a[0] == 'w0' or None\n")
    assert "extract" not in fresh.run(answers, states).rules
    assert list(pd.read_parquet(fresh.folder / states)["label"]) == [0]
    fresh.add_code("grading/matching/numbers.py")
    planned = fresh.planned(answers)
    assert "answers" in planned and "extract" not in planned
