"""The published results follow from their scores, and the pages say what they say."""

import json
import re
import shutil
from itertools import product

import pandas as pd
import pytest
import recompute
from matplotlib.figure import Figure
from project import ROOT

import roleprobe
from benchmarks.ladder_worlds import WORLDS
from docs.publish import public, publish
from roleprobe.figures.study import draw_figures
from roleprobe.report import paper
from roleprobe.report.numbers import with_interval
from roleprobe.workflow.config import load_config_files

PUBLISHED = ROOT / "results/published"
DEFAULT = PUBLISHED / "facts"
CONFIGS = {PUBLISHED: ROOT / "config/published.yaml", DEFAULT: ROOT / "config/config.yaml"}
each_study = pytest.mark.parametrize("folder", CONFIGS, ids=lambda folder: folder.name)


def assert_every_table_follows(folder):
    probe = json.loads((folder / "provenance.json").read_text())["config"]["probe"]
    recompute.assert_tables_follow_from_scores(folder, probe["repeats"])
    recompute.assert_controls_follow_from_scores(folder)
    recompute.assert_the_ladder_follows_from_scores(folder)
    recompute.assert_the_sides_follow_from_scores(folder)
    recompute.assert_the_plain_table_follows_from_scores(folder)
    if (folder / "tables/causal.csv").exists():
        recompute.assert_the_causal_effects_follow_from_outcomes(folder)


@pytest.mark.slow
@each_study
def test_the_tables_follow_from_the_scores(folder):
    assert_every_table_follows(folder)


@pytest.mark.slow
def test_todays_rules_give_its_tables():
    stored, again = roleprobe.Results.open(DEFAULT).tables, roleprobe.recompute(DEFAULT).tables
    for name, table in again.items():
        pd.testing.assert_frame_equal(table, stored[name], atol=1e-6, obj=name)


@each_study
def test_it_is_the_whole_study_that_its_config_describes(folder):
    config, results = load_config_files([CONFIGS[folder]]), roleprobe.Results.open(folder)
    assert results.tables["diagnostics"].set_index("measure").loc["questions", "value"] == (
        config.datasets[0].questions
    )
    assert results.tables["controls"]["auc"].notna().all()
    assert ("causal" in results.tables) == (config.causal.questions > 0)
    assert results.provenance["model_revision"] == config.models[0].revision
    for section in ("probe", "bootstrap"):
        ran = results.provenance["config"][section]
        assert ran.items() <= getattr(config, section).model_dump(mode="json").items()


@each_study
def test_no_label_of_its_figures_runs_off_the_page(folder, monkeypatch):
    save, overhangs = Figure.savefig, []

    def measured(drawn, *arguments, **options):
        save(drawn, *arguments, **options)
        ink = drawn.get_tightbbox()
        overhangs.append(max(*-ink.min, *(ink.max - drawn.get_size_inches())))

    monkeypatch.setattr(Figure, "savefig", measured)
    draw_figures(roleprobe.Results.open(folder).tables)
    assert max(overhangs) < 0.01


def test_it_holds_no_question_activation_or_path():
    files = [path for path in PUBLISHED.rglob("*") if path.is_file()]
    assert max(path.stat().st_size for path in files) < 25_000_000
    assert {path.suffix for path in files} <= {
        *(".md", ".json", ".csv", ".png", ".pdf", ".parquet")
    }
    for path in PUBLISHED.rglob("*.parquet"):
        table = pd.read_parquet(path)
        assert set(table["candidate"].unique()) == set("ABCD")
        assert pd.Series(table["question_id"].unique()).str.fullmatch("[0-9a-f]+").all()
        assert set(table.select_dtypes(exclude="number")) <= {
            *("candidate", "question_id", "control", "train_role", "test_role"),
            *("direction", "intervention"),
        }
    for path in PUBLISHED.rglob("provenance.json"):
        assert public(provenance := json.loads(path.read_text())) == provenance


def prose(path):
    return " ".join(path.read_text().split())


def figures_in(text):
    return set(re.findall(r"(?:[-+]?\d\.\d{3}|[-+]\d\.\d\d|\d+%)(?: \([^)]+ to [^)]+\))?", text))


def figures_of(folder):
    """Each value of the main tables, alone and with its own interval, and the paper's."""
    results = roleprobe.Results.open(folder)
    tables = results.tables | {"ladder": results.tables["ladder"].query("chosen")}
    yield from figures_in(" ".join([*paper.NUMBERS.values(), results.provenance["answer_monitor"]]))
    yield from (text.split()[0] for text in paper.NUMBERS.values())
    yield from (f"{cosine:.3f}" for cosine in tables["cosine"]["cosine"].agg(["min", "max"]))
    names = {"verdict", "sides", "ladder", "shortcuts", "controls", "headline", "paper", "causal"}
    rows = [row for name in names & tables.keys() for row in tables[name].to_dict("records")]
    for row, form in product(rows, (".3f", "+.3f", "+.2f", ".0%")):
        for name in (name for name in row if isinstance(row[name], float)):
            prefix = "" if name in ("value", "auc", "effect") else f"{name}_"
            yield f"{row[name]:{form}}"
            if f"{prefix}low" in row:
                yield with_interval(row[name], row[f"{prefix}low"], row[f"{prefix}high"], form)


@pytest.mark.parametrize(
    ("page", "start", "end", "folder"),
    [
        ("README.md", "<!-- finding -->", "<!-- end of the finding -->", PUBLISHED),
        ("results/published/README.md", "## MMLU", "## The default study", PUBLISHED),
        ("results/published/README.md", "## The default study", "## Publish", DEFAULT),
    ],
)
def test_a_page_quotes_only_the_studys_figures(page, start, end, folder):
    text = prose(ROOT / page).split(start)[1].split(end)[0]
    quoted = figures_in(text)
    assert len(quoted) > 3 and not quoted - set(figures_of(folder))


@each_study
def test_the_summary_is_what_its_tables_say(folder):
    summary = (folder / "summary.md").read_text()
    assert all(text in summary for text in roleprobe.Results.open(folder).verdict.answers.values())


def test_the_readme_sets_the_monitor_beside_its_best_rival():
    own, rival = re.findall(r"0\.\d+", prose(ROOT / "README.md").split("open answers it")[1])[:2]
    page = (ROOT / "docs/monitor.md").read_text()
    aucs = {name: float(auc) for name, auc in re.findall(r"^\| (.+?) \| \**(0\.\d{3})", page, re.M)}
    assert float(own) == round(aucs["`answer_monitor/`"], 2)
    assert float(rival) == max(auc for name, auc in aucs.items() if "monitor" not in name)


def test_the_tutorial_shows_the_default_studys_verdict():
    assert roleprobe.Results.open(DEFAULT).verdict.sentence in prose(ROOT / "docs/tutorial.md")


@pytest.mark.parametrize(
    ("page", "shown"),
    [("results", "Role-bound"), ("formats", "train_role")],
)
def test_a_pages_example_runs_on_the_default_study(page, shown, capsys):
    code = re.findall(r"```python\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.S)[0]
    exec(code.replace("results/facts/smollm2-1.7b", str(DEFAULT)), {})
    assert shown in capsys.readouterr().out


@pytest.mark.slow
def test_a_study_of_several_draws_is_published(tmp_path, undrawn):
    study, out = tmp_path / "study", tmp_path / "out"
    probe = {"folds": 3, "C": 1e-3, "repeats": 2}
    whole, roles = WORLDS["site"].sample(90, 0, [5]), ("generator", "verifier", "forced_answer")
    sample = roleprobe.Activations(
        {role: whole.rows(role) for role in roles},
        {role: {5: whole.layer(role, 5)[1]} for role in roles},
    )
    roleprobe.compare_roles(sample, probe, {"resamples": 40}, cores=1).save(study)
    out.mkdir()
    shutil.copy(study / "summary.md", out / "README.md")
    publish(study, out)
    assert_every_table_follows(out)
    assert {path.name for path in out.iterdir()} == {
        *("README.md", "summary.md", "provenance.json", "scores.parquet"),
        *("controls", "tables", "figures", ".roleprobe.json"),
    }

    with pytest.raises(roleprobe.UserError, match="own folder"):
        publish(out, study)
    scores = pd.read_parquet(study / "scores.parquet")
    scores.assign(candidate="Paris").to_parquet(study / "scores.parquet")
    with pytest.raises(roleprobe.UserError, match="open answers"):
        publish(study, out)


def test_provenance_loses_its_folders_and_examples():
    dataset = {"source": "/home/me/mmlu", "examples": {"count": 3, "source": "../dev.csv"}}
    kept = {"id": "owner/model", "system": "/no_think"}
    assert public(kept | {"datasets": [dataset], "examples": "Why? So."}) == kept | {
        "datasets": [{"source": ".../mmlu", "examples": {"count": 3, "source": ".../dev.csv"}}],
        "examples": "(left out)",
    }
