"""What people send to colleagues holds nothing of the questions or of the machine."""

import base64
import re

import pytest
import tiny

import roleprobe
from roleprobe.report.pages import report_page, summary_page
from roleprobe.report.provenance import shared_name
from roleprobe.study.folder import read_product

COMMIT = "0123456789" * 4
# Base64 has no underscore, so no figure spells this by chance.
SECRET = "_hush"


def secret_questions(folder, count, start):
    records = [
        {
            "id": f"id{SECRET}{n}",
            "question": f"{record['question']} question{SECRET}",
            "choices": [f"{choice} option{SECRET}" for choice in record["choices"]],
            "answer": record["answer"],
            "subject": f"subject{SECRET} {record['subject']}",
        }
        for n, record in enumerate(tiny.sums(count, start))
    ]
    return roleprobe.load_questions(tiny.write_questions(folder / f"{start}.jsonl", records))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp(f"folder{SECRET}")
    template = f"template{SECRET} {{{{ question }}}}\n{{{{ options }}}}"
    generator = {"template": template, "prefill": f"prefill{SECRET}:"}
    activations = roleprobe.extract(
        str(tiny.save_model(folder / "tuned")),
        secret_questions(folder, 40, 0),
        layers=[1],
        examples=secret_questions(folder, 1, 90),
        prompts=tiny.untrained({"system": f"system{SECRET}", "generator": generator}),
    )
    settings = {"probe": {"folds": 3, "C": 1e-3}, "bootstrap": {"resamples": 40}, "cores": 1}
    roleprobe.compare_roles(activations, **settings).save(folder / "out")
    return folder / "out"


def assert_shareable(content):
    images = re.findall(rb"base64,([\w+/=]+)", content)
    assert SECRET.encode() not in b"".join([content, *map(base64.b64decode, images)])


@pytest.mark.slow
def test_only_the_page_of_errors_holds_the_users_text(study):
    for path in (study / "report.html", study / "summary.md", *study.glob("figures/*")):
        assert_shareable(path.read_bytes())
    assert "tuned" in (study / "summary.md").read_text()
    errors = (study / "errors.html").read_text()
    assert "This page holds the study's own text" in errors
    for kind in ("id", "question", "option", "subject", "system", "template", "prefill"):
        assert kind + SECRET in errors


@pytest.mark.slow
def test_no_path_of_a_config_reaches_the_pages(study):
    results = roleprobe.Results.open(study)
    facts = results.provenance
    dataset = {"name": "quiz", "questions": "all", "sample": "first", "seed": 1}
    dataset |= {"source": f"data/file{SECRET}.csv", "grader": f"grader{SECRET}.py:grade"}
    facts["config"]["datasets"] = [dataset | {"examples": {"source": f"dev{SECRET}.csv"}}]
    facts["checkpoint"]["adapter"] = f"runs{SECRET}/lora"
    products = {name: read_product(study, name) for name in ("scores", "figures", "risk_figure")}
    given = {"title": "m on quiz", "tables": results.tables, "provenance": facts, "causal": {}}
    known = {"across_layers": {}, "items": None, "answers": {"generator": None}}
    report = report_page(**given, **products, **known)["report.html"]
    assert b"quiz" in report and b"lora" in report
    assert_shareable(report + summary_page(**given)["summary.md"])


@pytest.mark.parametrize(
    ("name", "weights", "shown"),
    [
        ("owner/model", COMMIT, "owner/model"),
        ("client/model", "0123456789abcdef", "model"),
        (f"/home/me/snapshots/{COMMIT}", COMMIT, COMMIT),
        ("../model/", COMMIT, "model"),
        (r"C:\Users\me\model", None, "model"),
    ],
)
def test_only_a_hubs_id_is_shown_whole(name, weights, shown):
    assert shared_name(name, weights) == shown
