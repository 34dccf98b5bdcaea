"""The repository's parts stay in step."""

import re
import subprocess
import sys

import jsonschema
import pytest
import yaml
from project import ROOT

from docs.generate import generated

READMES = [ROOT / folder / "README.md" for folder in (".", "config", "results/published")]
PAGES = [*READMES, ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")]


def test_the_schema_and_the_reference_follow_the_settings():
    for path, text in generated().items():
        assert path.read_text() == text, "run python -m docs.generate"
        assert "| None" not in text


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/**/*.yaml")), ids=lambda path: path.stem)
def test_the_shipped_configs_meet_the_schema(path):
    schema = yaml.safe_load((ROOT / "workflow/schemas/config.schema.yaml").read_text())
    config, validator = yaml.safe_load(path.read_text()), jsonschema.Draft202012Validator(schema)
    assert validator.is_valid(config) and not validator.is_valid(config | {"unknown": 1})


def test_pip_and_conda_pin_the_same_versions():
    pins = (ROOT / "envs/requirements.txt").read_text().splitlines()[1:]
    assert yaml.safe_load((ROOT / "envs/conda.yaml").read_text())["dependencies"][-1]["pip"] == pins


def test_planning_imports_nothing_heavy():
    code = "import sys, roleprobe.workflow.plan; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"numpy", "pyarrow", "torch", "transformers", "sklearn"}


def test_the_rule_graph_names_every_rule():
    text = "".join(path.read_text() for path in ROOT.glob("workflow/rules/*.smk"))
    graph = (ROOT / "docs/architecture.md").read_text().split("flowchart TD")[1].split("```")[0]
    rules = set(re.findall(r'^(?:rule | +name:\s+f")(\w+)', text, re.M))
    assert set(re.findall(r"\w+", graph)) == rules


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_links_lead_somewhere(page):
    links = re.findall(r'(?:\]\(|src=")(?!http)([^)#"]*)(?:#([^)]+))?[)"]', page.read_text())
    for target, anchor in ((target or page.name, anchor) for target, anchor in links):
        assert (page.parent / target).exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\]\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text())
    assert set(linked) == {path.name for path in ROOT.glob("docs/*.md")}
