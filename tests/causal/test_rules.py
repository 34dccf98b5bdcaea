import pandas as pd
import pytest
from project import STUDY, Project

from roleprobe.causal.in_memory import causal_test
from roleprobe.study.results import Results


@pytest.mark.slow
def test_the_workflow_gives_what_python_does_and_steers_only_when_it_must(llama, tmp_path):
    causal = {"questions": 3, "null_questions": 1}
    project = Project(tmp_path / "project", llama, causal=causal)
    project.configure(extraction={})
    project.run(f"{STUDY}/report.html", f"{STUDY}/summary.md")
    study = project.folder / STUDY
    results = Results.open(study)
    found = causal_test(llama, results, **causal)
    pd.testing.assert_frame_equal(results.tables["causal"], found.tables["causal"], atol=1e-3)
    assert set(found.tables["causal"]["layer"]) == {results.verdict.layer}
    assert found.sentence in (study / "summary.md").read_text()
    assert 'id="figure_causal"' in (study / "report.html").read_text()

    table = f"{STUDY}/tables/causal.csv"
    project.amend("extraction", batch_tokens=64)
    assert not project.planned(table)
    project.amend("causal", doses=[0.5, 2, 3])
    run = project.run(table)
    assert set(run.rules) == {"intervene", "causal_tables"}
    # One question's four prompts, along four directions, both ways.
    assert "Ran 32 steered prompts" in run.log
