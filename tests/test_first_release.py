"""What version 0.1 wrote still opens, and what was written against it still runs."""

import json
import runpy
import shutil

import pandas as pd
import pytest
import tiny
from project import ROOT

import roleprobe
from roleprobe.models.loading import Loader
from roleprobe.probes import per_layer
from roleprobe.probes.basis import Reduced, fit_basis
from roleprobe.probes.fold_probes import fit_probes
from roleprobe.probes.kinds import logistic
from roleprobe.statistics.resampled_aucs import ResampledAucs
from roleprobe.workflow.config import load_config_files

KEPT = ROOT / "tests/first_release"
STUDY = "results/sums/tiny"
# What tells a table's rows apart, and what has changed on purpose: see CHANGELOG.md.
ROW_NAMES = [
    *("signal", "control", "measure", "warning", "subject", "detector", "coverage", "fold"),
    *("train_role", "test_role", "train_layer", "test_layer", "training_questions"),
]
# Removed, now in tenths, or fitted in the basis that all folds share.
CHANGED_ROWS = "transfer_with|ceiling_with.*_confidence|equal_rows|joint|erasure|chance"
SAME_IN_VERDICT = ["ceiling", "ceiling_low", "within_verifier", "within_verifier_high", "questions"]


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(KEPT / "study", tmp_path / "study"))
    return tmp_path / "study"


@pytest.fixture
def old_method(monkeypatch):
    """Undoes what the probes have changed on purpose, so that all else must still agree."""

    def with_a_basis_for_each_fold(roles, vectors, _, fold, probing, ladder):
        bases = {}
        for role, rows in roles.items():
            basis = fit_basis(vectors[role][rows.folds != fold], probing.pca)
            bases[role] = Reduced(basis, basis.features(vectors[role]))
        return fit_probes(roles, vectors, bases, fold, probing, ladder)

    monkeypatch.setattr(per_layer, "fit_probes", with_a_basis_for_each_fold)
    monkeypatch.setattr(logistic, "STRENGTHS", (1e-4, 1e-3, 1e-2, 1e-1))
    monkeypatch.setattr(ResampledAucs, "luck_of_choice", lambda *_: 0.0)


def assert_holds_the_old_tables(tables, but=(), refitted=True):
    """Every old row and column, beside whatever is new."""
    for name, old in roleprobe.Results.open(KEPT / "study" / STUDY).tables.items():
        if name in but:
            continue
        new = tables[name]
        assert set(old) <= set(new), name
        if name == "verdict":
            old = old[SAME_IN_VERDICT]
        elif name == "controls":
            old = old.drop(columns="meaning")
        elif name == "warnings":
            # The self-verifier has no prompt of its own, so the old cure was wrong.
            cure = "(As self_verifier .* Give) that role's", r"\1 the verifier's"
            old, new = (table.replace(*cure, regex=True) for table in (old, new))
        if refitted and name in ("controls", "headline"):
            old = old[~old.iloc[:, 0].str.contains(CHANGED_ROWS)].reset_index(drop=True)
        elif refitted and name == "learning_curve":
            old = old.groupby("train_role").tail(1).reset_index(drop=True)
        keys = [key for key in ROW_NAMES if key in old]
        keys += ["layer"] * (name in ("layer_sweep", "cosine"))
        new = old[keys].merge(new, "left", keys) if keys else new
        pd.testing.assert_frame_equal(new[list(old)], old, check_dtype=False, atol=1e-4, obj=name)


def test_its_results_open_whole(study, tmp_path):
    results = roleprobe.Results.open(STUDY)
    assert results.verdict.sentence in (study / STUDY / "summary.md").read_text()
    assert results.verdict.obstacle == "unknown"
    assert set(results.tables) == {path.stem for path in study.glob(f"{STUDY}/tables/*")}
    assert len(results.questions) == 36 and results.questions["verifier_score"].notna().all()
    assert results.activations.layer("self_verifier", 2)[1].shape == (36, 32)
    with pytest.raises(roleprobe.UserError, match="compare_roles"):
        results.direction("verifier", 2)
    results.save(tmp_path / "copy")
    assert_holds_the_old_tables(roleprobe.Results.open(tmp_path / "copy").tables, refitted=False)


@pytest.mark.slow
def test_its_config_and_cache_give_its_tables_without_a_forward_pass(
    study, monkeypatch, old_method
):
    config = load_config_files([study / "config.yaml"])
    monkeypatch.setattr(Loader, "model", property(lambda _: pytest.fail("the model was loaded")))
    [model], [dataset] = config.models, config.datasets
    found = roleprobe.extract(
        model.id,
        dataset.source,
        layers=model.layers,
        cache="cache",
        ladder=False,
        prompts=tiny.untrained(),
    )
    assert_holds_the_old_tables(
        roleprobe.compare_roles(found, config.probe, config.bootstrap).tables
    )


@pytest.mark.slow
def test_a_program_that_uses_its_names_and_its_monitor_prints_the_same(
    study, capsys, undrawn, old_method
):
    runpy.run_path("program.py")
    found = json.loads(capsys.readouterr().out.splitlines()[-1])
    expected = json.loads((study / "printed.json").read_text())
    for ours, theirs in zip(found.pop("scored"), expected.pop("scored"), strict=True):
        assert {name: ours[name] for name in theirs} == pytest.approx(theirs, abs=1e-4)
    assert found == expected
    # These need the answers or the model, which `analyze` was not given.
    again = roleprobe.Results.open("again").tables
    assert_holds_the_old_tables(again, but=("diagnostics", "risk_coverage"))
