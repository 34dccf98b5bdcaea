import numpy as np
import pandas as pd
import pytest
from recompute import assert_tables_follow_from_scores

from benchmarks.worlds import World
from roleprobe.activations.formats import ROW_COLUMNS
from roleprobe.analyze import analyze
from roleprobe.files.csv_files import read_table, write_table
from roleprobe.findings.subjects import _reason
from roleprobe.probes.settings import Probing
from roleprobe.statistics.settings import Bootstrap

pytestmark = pytest.mark.usefixtures("undrawn")


def analysed(folder):
    analyze(folder, folder / "out", Probing(pca=24), Bootstrap(resamples=200))
    return {path.stem: read_table(path) for path in (folder / "out/tables").glob("*.csv")}


def plant(folder, kind, questions=1200, **keys):
    """Layer 2 holds the signal, and layer 1 is noise."""
    columns = keys.pop("columns", None)
    for layer, strength in ((1, 0.0), (2, 1.0)):
        World(kind, 32, strength).sample(questions, 0, layer, **keys).write(folder, layer, columns)
    return folder


@pytest.mark.slow
def test_a_shared_axis_with_every_control(tmp_path):
    tables = analysed(plant(tmp_path, "shared", own_answers=True, columns=ROW_COLUMNS.names))
    assert_tables_follow_from_scores(tmp_path / "out")
    headline, controls = (
        tables["headline"].set_index("signal"),
        tables["controls"].set_index("control"),
    )
    assert tables["verdict"].loc[0, "verdict"] == "shared"
    assert set(headline["layer"]) == {2}
    assert headline.loc["gap", "value"] == pytest.approx(0, abs=0.03)
    # Pairing makes the gap's interval narrower than either of its terms'.
    widths = headline["high"] - headline["low"]
    assert widths["gap"] < widths["within_generator"]
    assert headline.loc[["chance_within", "chance_transfer"], "value"].between(0.44, 0.56).all()
    assert len(tables["transfer_matrix"]) == 9
    assert controls.loc["generator_after_erasure", "auc"] < 0.6
    assert controls.loc["outputs_and_generator_probe", "difference_low"] > 0
    assert controls.loc[["top_probability", "own_verdict"], "auc"].between(0.66, 0.74).all()
    assert controls.loc[["subject", "length"], "auc"].between(0.42, 0.58).all()
    sweep = tables["layer_sweep"]
    assert (sweep.loc[sweep["layer"] == 2, "p_corrected"] < 0.01).all()
    assert (sweep["p_corrected"] >= sweep["p"]).all()
    crossed = tables["layer_transfer"].query("train_layer == test_layer")
    both = crossed.rename(columns={"test_layer": "layer"}).merge(
        sweep, on=["train_role", "test_role", "layer"]
    )
    np.testing.assert_allclose(both["auc_x"], both["auc_y"], atol=1e-3)
    curve = tables["learning_curve"].query("train_role == 'generator'")["auc"]
    assert curve.iloc[0] < curve.iloc[-1]


@pytest.mark.slow
def test_orthogonal_axes_from_the_three_required_columns(tmp_path):
    tables = analysed(plant(tmp_path, "orthogonal", 2000))
    verdict, controls = tables["verdict"].iloc[0], tables["controls"].set_index("control")
    assert verdict["verdict"] == "role_bound"
    assert {"within_self_verifier", "entropy", "subject"} <= set(
        verdict["controls_left_out"].split()
    )
    assert controls.loc["generator_after_erasure", "difference"] > -0.02
    assert (verdict["obstacle"], verdict["sides_with"]) == ("unknown", "unknown")
    assert "** Role-bound" in (tmp_path / "out/summary.md").read_text()
    assert "needs the self_verifier role" in (tmp_path / "out/report.html").read_text()
    assert len(list((tmp_path / "out/figures").iterdir())) == 14


@pytest.mark.slow
def test_inverted_transfer_is_named_whatever_the_order_and_type_of_rows(tmp_path):
    World("shared", 32).sample(500, 0).write(tmp_path, 3)
    for role in ("generator", "verifier"):
        path = tmp_path / role / "layer3.parquet"
        table = pd.read_parquet(path).sample(frac=1, random_state=0)
        table["question_id"] = table["question_id"].str[1:].astype(int)
        table["activation"] = [vector.astype(float).tolist() for vector in table["activation"]]
        table["label"] = table["label"] == (role == "verifier")
        table.to_parquet(path)
    verdict = analysed(tmp_path)["verdict"].iloc[0]
    assert (verdict["verdict"], verdict["inverted"], verdict["share"]) == ("role_bound", True, 0)
    assert "inverted" in (tmp_path / "out/summary.md").read_text()


@pytest.mark.slow
def test_a_small_sample_builds_everything_under_a_warning(tmp_path):
    tables = analysed(plant(tmp_path, "no_signal", 24, columns=["question_id", "label", "subject"]))
    assert "few_wrong_answers" in set(tables["warnings"]["warning"])
    one_class = tables["subjects"].query("errors == 0")
    assert len(one_class) and one_class["auc"].isna().all()
    assert one_class["reason"].str.contains("every answer is right").all()
    # Its own earlier output may be written over.
    assert analysed(tmp_path)["headline"].equals(tables["headline"])


def test_a_subject_that_is_ranked_perfectly_gets_no_interval():
    assert "the same AUC" in _reason(6, 6, np.array([1.0, 1.0, np.nan, 1.0]))
    assert _reason(6, 6, np.array([0.9, 0.8, np.nan, 1.0])) == ""


def spoil(column, value):
    def change(table):
        table[column] = table[column].astype(object)
        table.at[4, column] = value
        return table

    return change


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns="label"), "no column `label`"),
        (lambda table: table.drop(columns="activation"), "no column `activation`"),
        (lambda table: table.assign(label="wrong"), "1 for wrong"),
        (lambda table: table.assign(activation="text"), "list of floats"),
        (lambda table: table.iloc[1:], "differs from the other layers"),
        (spoil("label", 2), "row 5: `label`"),
        (spoil("label", None), "row 5: `label`"),
        (spoil("question_id", None), "row 5: `question_id`"),
        (spoil("activation", np.ones(3, "f")), "row 5: `activation` is empty or of another length"),
        (spoil("activation", np.full(32, np.nan, "f")), "row 5: `activation` holds NaN"),
        (lambda table: table.assign(margin=[0.5] * 4 + [np.inf] * 76), "row 5: `margin`"),
        (None, "is missing"),
    ],
)
def test_a_bad_file_is_named_with_its_row(change, message, tmp_path, cli):
    path = plant(tmp_path, "shared", 40) / "verifier/layer2.parquet"
    table = pd.read_parquet(path)
    path.unlink()
    if change:
        change(table).to_parquet(path)
    code, _, error = cli("analyze", tmp_path, "--out", tmp_path / "out")
    assert code == 1 and message in error and str(path) in error and "Traceback" not in error


@pytest.mark.parametrize("left", ["provenance.json", "answers/generator.parquet"])
def test_a_workflows_study_is_never_overwritten(left, tmp_path, cli):
    (out := tmp_path / "out" / "answers").mkdir(parents=True)
    (out.parent / left).write_text('{"variant": "default"}')
    code, _, error = cli("analyze", plant(tmp_path, "shared", 40), "--out", out.parent)
    assert code == 1 and "holds a study of the workflow" in error
    assert not (out.parent / "tables").exists()


def test_a_cell_that_looks_like_a_formula_stays_text(tmp_path):
    names = ["=1+1", "@x", "-2", "+a", "None", "007", "'quoted", "a\rb"]
    write_table(pd.DataFrame({"subject": names, "value": -1.5}), tmp_path / "t.csv")
    raw = pd.read_csv(tmp_path / "t.csv", dtype=str, keep_default_na=False)
    assert not raw["subject"].str.startswith(("=", "@", "-", "+")).any()
    assert set(raw["value"]) == {"-1.5"}
    assert list(read_table(tmp_path / "t.csv")["subject"]) == names
