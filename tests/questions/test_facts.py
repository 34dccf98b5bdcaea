from collections import Counter

import pytest

from roleprobe.files.hashing import digest
from roleprobe.questions.facts.fact import window_around
from roleprobe.questions.settings import Source
from roleprobe.questions.sources import load_questions


@pytest.fixture(scope="module")
def facts():
    return load_questions(Source(source="facts"))


def test_there_are_enough_distinct_four_option_questions(facts):
    assert len({question.text for question in facts}) == len(facts) >= 2500
    assert {len(set(question.choices)) for question in facts} == {4}
    assert max(Counter(question.subject for question in facts).values()) <= len(facts) / 3


def test_the_gold_letter_is_balanced_in_every_subject(facts):
    counts = Counter((question.subject, question.answer) for question in facts)
    for subject, _ in counts:
        per_letter = [counts[subject, gold] for gold in range(4)]
        assert max(per_letter) - min(per_letter) <= 1


def test_no_question_holds_its_answer(facts):
    assert [q.text for q in facts if q.choices[q.answer].lower() in q.text.lower()] == []


def test_known_facts_are_right_and_unclear_ones_are_left_out(facts):
    gold = {question.text: question.choices[question.answer] for question in facts}
    assert gold["What is the capital of Australia?"] == "Canberra"
    assert gold["What is the atomic number of iron?"] == "26"
    assert gold["What is the international calling code of Japan?"] == "+81"
    assert gold["What is the currency of Croatia called?"] == "euro"
    assert gold["In which country is the city of Osaka?"] == "Japan"
    unclear = ["capital of Bolivia", "code of Canada", "city of Hyderabad", "named Amazonas"]
    assert [text for text in gold if any(phrase in text for phrase in unclear)] == []


def test_the_open_form_accepts_each_gold_option(facts):
    gold = {question.text: question.choices[question.answer] for question in facts}
    opened = load_questions(Source(source="facts_open"))
    assert len(opened) > 2000
    assert all(not q.choices and q.accepted[0] == gold[q.text] for q in opened)
    assert "borders" not in {question.subject for question in opened}


def test_the_facts_stay_the_same_so_that_results_can_be_compared(facts):
    assert digest([(question.id, question.answer) for question in facts]) == "a504a6b35e3db518"


def test_the_gold_number_takes_every_rank_among_its_neighbours_about_equally():
    numbers = range(100)
    ranks = Counter(
        sum(other < 50 for other in window_around(50, numbers, 6, seed)) for seed in range(600)
    )
    assert sorted(ranks) == list(range(6)) and min(ranks.values()) > 70
