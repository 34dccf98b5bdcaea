"""`probes:` in the config, and the docs' example."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import tiny
from project import ROOT, STUDY
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import roleprobe
from roleprobe.workflow.config import load_config
from roleprobe.workflow.plan import Plan

pytestmark = pytest.mark.slow
WEIGHTS = np.random.default_rng(0).normal(size=32)


def test_adding_changing_or_dropping_a_probe_refits_nothing(project):
    folder, pages = project.folder / STUDY, {"summary", "html_report"}
    np.save(project.folder / "mine.npy", WEIGHTS)
    project.configure(probes=[{"name": "mine", "file": "mine.npy", "layer": 2}])
    assert set(project.run().rules) - {"index"} == {"audit", *pages}
    assert "Is mine worth having?" in (folder / "summary.md").read_text()
    again = roleprobe.recompute(folder, {"mine": roleprobe.Probe(WEIGHTS, 2)})
    pd.testing.assert_frame_equal(again.tables["audit"], again.open(folder).tables["audit"])

    np.save(project.folder / "mine.npy", -WEIGHTS)
    assert project.planned() - {"index"} == {"audit", *pages}
    project.configure(probes=[])
    assert set(project.run().rules) - {"index"} == pages
    assert not roleprobe.Results.open(folder).audits
    assert "mine" not in (folder / "summary.md").read_text().split()


@pytest.mark.parametrize(
    ("keys", "width", "message"),
    [
        ({"layer": 1}, 32, r"reads layer 1, and the study has the layers \[2\]"),
        ({"layer": 2}, 31, "those of tiny have 32"),
        ({}, 32, "no `layer`"),
        ({"layer": 2, "model": "large"}, 32, r"one of \['tiny'\]"),
        ({"layer": 2, "file": "gone.npy"}, 32, "gone.npy does not exist"),
    ],
)
def test_a_probe_that_does_not_fit_stops_the_plan(fresh, keys, width, message):
    np.save(fresh.folder / "mine.npy", WEIGHTS[:width])
    fresh.configure(probes=[{"name": "mine", "file": "mine.npy"} | keys])
    with pytest.raises(roleprobe.UserError, match=message):
        Plan(load_config(fresh.config, []), [fresh.folder])


def test_the_docs_example_audits_another_librarys_probe(model, tmp_path, capsys):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/probes.md").read_text(), re.S)[1]
    assert len(example.strip().split("\n")) <= 10
    states = np.random.default_rng(0).normal(size=(20, 32))
    scaler = StandardScaler().fit(states)
    classifier = LogisticRegression().fit(scaler.transform(states), np.arange(20) % 2)
    trained = SimpleNamespace(scaler_=scaler, classifier_=classifier)
    ours = example.split("\n\n")[-1].replace("16", "2").replace("100", "40")
    ours = ours.replace("facts", str(tiny.write_questions(tmp_path / "q.jsonl", tiny.sums(40))))
    ours = ours.replace("layers=", f"prompts={tiny.untrained()}, ladder=False, layers=")
    exec(ours, {"roleprobe": roleprobe, "model": str(model), "trained": trained})
    assert "Is mine worth having?" in capsys.readouterr().out
