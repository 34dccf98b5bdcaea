"""The examples on docs/questions.md do what they say."""

import doctest
import re
from functools import partial
from pathlib import Path

import pytest
import yaml
from questions.quizzes import harness_line, json_lines

import roleprobe
from roleprobe.grading.answer import find_answer
from roleprobe.grading.grade import grade
from roleprobe.questions.selection import select_items
from roleprobe.questions.settings import Dataset

PAGE = (Path(__file__).parents[2] / "docs/questions.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.slow
def test_a_study_runs_from_a_harness_log(llama, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines, wrong = [], {}
    for n in range(40):
        gold, chosen = n % 3, n // 3 % 3 if n % 4 else n % 3
        doc = {"question": f"What is {n} plus 7?", "choices": ["x", "y", "z"], "answer": gold}
        scores = [["-0.5", "True"] if k == chosen else ["-10.5", "False"] for k in range(3)]
        lines.append(harness_line(n, doc, gold, scores, acc=float(chosen == gold)))
        wrong[doc["question"]] = ("ABC"[chosen], int(chosen != gold))
    Path("samples.jsonl").write_text(json_lines(lines))

    quick = {"probe": {"folds": 3, "C": 1}, "bootstrap": {"resamples": 100}, "cores": 1}
    monkeypatch.setattr(roleprobe, "extract", partial(roleprobe.extract, layers=[2]))
    monkeypatch.setattr(roleprobe, "compare_roles", partial(roleprobe.compare_roles, **quick))
    found = {"model": llama}
    exec(blocks("python")[0], found)
    texts = {question.id: question.text for question in found["questions"]}
    rows = found["activations"].answers("generator").to_pylist()
    assert {texts[row["question_id"]]: (row["answer"], row["label"]) for row in rows} == wrong
    assert sorted(map(int, found["results"].questions["doc_id"])) == list(range(40))


def test_a_log_of_written_answers_loads_by_its_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    docs = [{"question": f"What is {n} + 1?", "answer": f"Add.\n#### {n + 1}"} for n in range(3)]
    lines = [
        harness_line(n, doc, doc["answer"], [" Add.\nIt is 2."], exact_match=float(n == 1))
        for n, doc in enumerate(docs)
    ]
    Path("samples.jsonl").write_text(json_lines(lines))
    (keys,) = yaml.safe_load(blocks("yaml")[1])["datasets"]
    questions = [item.question for item in select_items(Dataset(**keys))]
    assert [(q.user_id, q.accepted, q.response, q.correct) for q in questions] == [
        (str(n), (str(n + 1),), "Add.\nIt is 2.", n == 1) for n in range(3)
    ]


def test_the_first_example_prints_what_it_shows(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    file, printed = blocks("console")[0].split("$ roleprobe questions quiz.csv\n")
    Path("quiz.csv").write_text(file.partition("\n")[2])
    assert cli("questions", "quiz.csv")[:2] == (0, printed)


def table(heading):
    """The cells of the rows that open with code."""
    section = PAGE.split(f"## {heading}\n")[1].split("\n## ")[0]
    rows = [row.split("|") for row in re.findall(r"^\| (`.*)\|$", section, re.MULTILINE)]
    assert len(rows) > 5
    return rows


def test_the_replies_are_read_as_shown():
    session = doctest.DocTestParser().get_doctest(blocks("pycon")[0], {}, "", "", 0)
    assert tuple(doctest.DocTestRunner().run(session)) == (0, 3)
    for replies, expected, _ in table("Which answer a reply gives"):
        for reply in re.findall("`(.*?)`", replies):
            found = find_answer(reply, ["iron", "copper", "tin"])
            assert (found.text or found.status) == expected.strip(), reply


@pytest.mark.slow
def test_the_answers_are_graded_as_shown():
    for form, *cells in table("Grading"):
        for cell, expected in zip(cells, (True, False, None), strict=True):
            for reply in re.findall("`(.*?)`", cell):
                assert grade(reply, [form.strip("` ")]) is expected, (form, reply)
