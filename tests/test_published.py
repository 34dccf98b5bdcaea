"""The published results follow from their scores, and the pages say what they say."""

import json
import re
import shutil
from functools import cache
from itertools import product

import pandas as pd
import pytest
import recompute
from matplotlib.figure import Figure
from project import ROOT

import roleprobe
from benchmarks.ladder_worlds import WORLDS
from docs import finding
from docs.publish import public, publish
from roleprobe.figures.study import draw_figures
from roleprobe.files.csv_files import read_table
from roleprobe.report import paper
from roleprobe.report.numbers import with_interval
from roleprobe.workflow.config import load_config_files

PUBLISHED = ROOT / "results/published"
DEFAULT, PEER = PUBLISHED / "facts", PUBLISHED / "facts_olmo"
CONFIGS = {
    PUBLISHED: "published",
    finding.SEEN: "published_granite",
    finding.LONGER: "published_granite_longer",
    DEFAULT: "published_facts",
    PEER: "published_facts",
}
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


@pytest.mark.slow
def test_the_new_questions_tables_follow_from_their_scores_alone(tmp_path):
    for name, table in finding.new_questions().items():
        stored = read_table(finding.NEW / f"tables/{name}.csv")
        pd.testing.assert_frame_equal(table, stored, atol=1e-6, obj=name)
    shutil.copytree(finding.NEW, tmp_path, dirs_exist_ok=True)
    shutil.copy(finding.LONGER / "tables/chosen_layers.csv", tmp_path / "tables")
    (tmp_path / "controls").mkdir()
    seen = pd.read_parquet(finding.SEEN / "scores.parquet")["question_id"]
    for name in ("scores.parquet", "controls/scores.parquet"):
        scores = pd.read_parquet(finding.LONGER / name)
        scores[~scores["question_id"].isin(seen)].to_parquet(tmp_path / name)
    recompute.assert_the_sides_follow_from_scores(tmp_path)
    recompute.assert_the_ladder_follows_from_scores(tmp_path)


def config_of(name):
    return load_config_files([ROOT / f"config/{name}.yaml"])


@each_study
def test_it_is_the_whole_study_that_its_config_describes(folder):
    config, results = config_of(CONFIGS[folder]), roleprobe.Results.open(folder)
    assert results.tables["diagnostics"].set_index("measure").loc["questions", "value"] == (
        config.datasets[0].questions
    )
    [ran] = results.provenance["config"]["datasets"]
    assert ran["questions"] == config.datasets[0].questions
    assert results.scores["question_id"].nunique() > 0.94 * ran["questions"]
    assert results.tables["controls"]["auc"].notna().all()
    assert ("causal" in results.tables) == (config.causal.questions > 0)
    assert results.provenance["model_revision"] == config.models[folder == PEER].revision
    for section in ("probe", "bootstrap"):
        ran = results.provenance["config"][section]
        assert ran.items() <= getattr(config, section).model_dump(mode="json").items()


def test_the_published_facts_are_the_default_study():
    default, published = config_of("config"), config_of("published_facts")
    same = {"models": published.models[:1], "causal": default.causal}
    assert published.model_copy(update=same).model_dump() == default.model_dump()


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
        assert set(table.get("answer", pd.Series()).dropna()) <= {*"ABCD", "Yes", "No", ""}
        assert pd.Series(table["question_id"].unique()).str.fullmatch("[0-9a-f]+").all()
        assert set(table.select_dtypes(exclude="number")) <= {
            *("candidate", "question_id", "control", "train_role", "test_role"),
            *("direction", "intervention", "continuation", "role", "group", "subject", "answer"),
        }
    for path in PUBLISHED.rglob("provenance.json"):
        assert public(provenance := json.loads(path.read_text())) == provenance


def prose(path):
    return " ".join(path.read_text().split())


def figures_in(text):
    return set(re.findall(r"(?:[-+]?\d\.\d{3}|[-+]\d\.\d\d|\d+%)(?: \([^)]+ to [^)]+\))?", text))


@cache
def figures_of(folder):
    """Each value of the main tables, alone and with its own interval."""
    tables = {path.stem: pd.read_csv(path) for path in folder.glob("tables/*.csv")}
    tables["ladder"] = tables["ladder"].query("chosen")
    found = set()
    if "cosine" in tables:
        found |= {f"{cosine:.3f}" for cosine in tables["cosine"]["cosine"].agg(["min", "max"])}
    names = {"verdict", "sides", "ladder", "paper", "causal"}
    rows = [row for name in names & tables.keys() for row in tables[name].to_dict("records")]
    for row, form in product(rows, (".3f", "+.3f", "+.2f", ".0%")):
        for name in (name for name in row if isinstance(row[name], float)):
            prefix = "" if name in ("value", "auc", "effect") else f"{name}_"
            found.add(f"{row[name]:{form}}")
            if f"{prefix}low" in row:
                low, high = row[f"{prefix}low"], row[f"{prefix}high"]
                found.add(with_interval(row[name], low, high, form))
    return found


def table_after(heading):
    lines = (PUBLISHED / "README.md").read_text().split(heading)[1].split("\n|---")[1].split("\n\n")
    rows = [line.strip("| ").split(" | ") for line in lines[0].splitlines()[1:]]
    return pd.DataFrame(rows).set_index(0)


def test_each_column_of_the_finding_is_its_studys():
    table = table_after("# The finding")
    for (_, column), folder in zip(table.items(), finding.DRAWN.values(), strict=True):
        verdict = pd.read_csv(folder / "tables/verdict.csv").iloc[0]
        assert column["distinct questions"].startswith(f"{verdict['questions']:,} ")
        for row, name in (("verdict",) * 2, ("obstacles",) * 2, ("`sides_with`", "sides_with")):
            assert column[row] == f"`{verdict[name]}`"
        assert len(quoted := figures_in(" ".join(column))) > 8 and quoted <= figures_of(folder)


def test_the_papers_table_has_its_numbers_and_ours():
    theirs, *ours = (figures_in(" ".join(own)) for _, own in table_after("## Beside").items())
    assert theirs <= figures_in(" ".join(paper.NUMBERS.values()))
    for quoted, folder in zip(ours, (PUBLISHED, finding.LONGER), strict=True):
        assert len(quoted) > 5 and quoted <= figures_of(folder)


def test_the_findings_prose_quotes_only_published_figures():
    lines = (PUBLISHED / "README.md").read_text().replace("95%", "").splitlines()
    quoted = figures_in(" ".join(line for line in lines if not line.startswith("|")))
    assert len(quoted) > 3 and quoted <= set().union(*map(figures_of, CONFIGS))


def test_every_number_in_the_readme_has_a_source():
    before, found, after = re.split("<!--.*?-->", prose(ROOT / "README.md"))
    first, second = (
        pd.read_csv(at / "tables/verdict.csv").iloc[0] for at in (PUBLISHED, finding.SEEN)
    )
    both = "{:{form}} and {:{form}}".format
    expected = [
        f"On {first['questions']:,} MMLU" if first["questions"] == second["questions"] else None,
        f"{first['transfer']:.3f} for SmolLM3-3B and {second['transfer']:.3f} for Granite 3.3 2B",
        *(both(first[name], second[name], form=".3f") for name in ("ceiling", "rival_auc")),
        both(first["sides_with_model"], second["sides_with_model"], form=".0%"),
        with_interval(*second[["gain", "gain_low", "gain_high"]], "+.3f"),
    ]
    measured = prose(ROOT / "docs/performance.md")
    expected += re.search(r"study takes (.*? GB) .*? download of (.*? GB)", measured).groups()
    # The monitor's two are traced below.
    text = re.sub(r"<img.*?>|an AUC of 0\.\d+\]|reached 0\.\d+", "", before + found + after)
    for phrase in (*expected, "Python 3.11"):
        assert phrase in text
        text = text.replace(phrase, "")
    assert not re.findall(r"\b\d\S*", re.sub("```.*?```", "", text))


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
    assert roleprobe.Results.open(DEFAULT).verdict.sentence in prose(
        ROOT / "docs/tutorial.md"
    ).replace("> ", "")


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
