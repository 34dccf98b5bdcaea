import pytest

from roleprobe.errors import UserError
from roleprobe.questions.question import Question
from roleprobe.questions.selection import items_of, select_items
from roleprobe.questions.settings import Dataset
from roleprobe.questions.sources import source_signature
from roleprobe.questions.store import data_hash, read_items, write_items

HEADER = "question,A,B,answer,subject\n"


@pytest.fixture
def dataset(tmp_path):
    """Each question comes twice, the second time in capitals and with its options swapped."""
    subjects = ["art", "law"]
    rows = [f"q{i}?,x,y,A,{subjects[i % 2]}\nQ{i}?,y,x,B,{subjects[i % 2]}\n" for i in range(10)]
    (tmp_path / "quiz.csv").write_text(HEADER + "".join(rows))
    return lambda **keys: Dataset(name="quiz", source=str(tmp_path / "quiz.csv"), **keys)


@pytest.mark.parametrize("rotate", [False, True])
def test_examples_and_their_repeats_are_not_tested(dataset, rotate):
    items = select_items(dataset(examples=3, rotate_options=rotate))
    (examples,) = {item.examples for item in items}
    shown = {example.text.lower() for example in examples}
    assert len(shown) == 3 and len(items) == 14
    assert shown.isdisjoint(item.question.text.lower() for item in items)


def test_examples_and_rotation_leave_the_rest_of_the_sample_as_it_was(dataset):
    plain = [item.question.text for item in select_items(dataset(questions=20))]
    items = select_items(dataset(questions=8, examples=2, rotate_options=True))
    shown = {example.text.lower() for example in items[0].examples}
    assert [i.question.text for i in items] == [t for t in plain if t.lower() not in shown][:8]


def test_examples_may_follow_the_subject(dataset):
    for item in select_items(dataset(examples={"count": 2, "per_subject": True})):
        assert [example.subject for example in item.examples] == [item.question.subject] * 2
    with pytest.raises(UserError, match=r"asks for 6.* has 5 .* subject 'art'"):
        select_items(dataset(examples={"count": 6, "per_subject": True}))


def test_examples_may_have_a_file_of_their_own(dataset, tmp_path):
    file = tmp_path / "shots.csv"
    file.write_text(HEADER + "New?,x,y,A,art\nq0?,x,y,A,art\n")
    keys = dataset(examples={"count": 2, "source": str(file)})
    items, signature = select_items(keys), source_signature(keys)
    assert len(items) == 18 and {e.text for e in items[0].examples} == {"New?", "q0?"}
    file.write_text("question,answer\nWhy?,So\nHow?,Thus\n")
    assert source_signature(keys) != signature
    with pytest.raises(UserError, match="own kind"):
        select_items(keys)


def test_items_come_back_from_their_file_whole(tmp_path):
    asked = [
        Question(f"q{i}", ("x", "y"), 0, metadata=(("ID", f"u{i}"), ("n", None)), response="B")
        for i in range(3)
    ]
    items = items_of(asked[1:], examples=[Question("Solved?", ("x", "y"), 1)])
    write_items(items, tmp_path / "questions.parquet")
    stored = read_items(tmp_path / "questions.parquet")
    assert stored == items
    assert (stored[0].question.metadata, stored[0].question.user_id) == (asked[1].metadata, "u1")


def test_the_data_hash_follows_only_what_the_model_sees_or_is_graded_by():
    def hashed(examples=(), **fields):
        return data_hash(items_of([Question("Which?", ("x", "y"), 0, **fields)], examples=examples))

    assert hashed() == hashed(origin="a.csv", metadata=(("id", "7"),)) == "5935eb96fab4003b"
    others = [hashed(response="A"), hashed(response="A", correct=False)]
    assert len({hashed(), *others, hashed([Question("Or?", ("x", "y"), 0)])}) == 4
