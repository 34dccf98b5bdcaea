import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from questions.quizzes import OPTION_LAYOUTS, QUIZ, WRITERS, brief, records

from roleprobe.errors import UserError


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


TRAPS = ["None", "nan", "007", "1.50", "A", "b", "1", "0", "[1]", "it's", "\\n", "text", "Question"]
TEXT = st.sampled_from(TRAPS) | (
    st.text("aB1 é剪😀\n\t,;|'\"\\[]{}:.=#", min_size=1, max_size=10).map(str.strip).filter(bool)
)


@st.composite
def questions(draw):
    size = draw(st.sampled_from([2, 3, 4, 5, 26]))
    choices = draw(st.lists(TEXT, min_size=min(size, 5), max_size=min(size, 5), unique=True))
    choices += [f"filler {i}" for i in range(size - len(choices))]
    return draw(TEXT), tuple(choices), draw(st.integers(0, size - 1))


@pytest.mark.parametrize("options", OPTION_LAYOUTS)
@seeded(12)
@given(
    quiz=st.lists(questions(), min_size=1, max_size=4),
    name=st.sampled_from(list(WRITERS)),
    answer=st.sampled_from(["letter", "index0", "index1", "text"]),
)
def test_a_quiz_comes_back_unchanged_or_asks_what_its_answers_mean(
    read, options, quiz, name, answer
):
    content = WRITERS[name](records(quiz, options, answer))
    try:
        assert brief(read(content, name)) == quiz
    except UserError as error:
        assert "Set `answer_format`" in str(error)
        assert brief(read(content, name, answer_format=answer)) == quiz


@seeded(60)
@given(
    quiz=st.lists(
        st.tuples(TEXT, st.lists(TEXT, min_size=1, max_size=3, unique=True)), min_size=1, max_size=4
    ),
    name=st.sampled_from(list(WRITERS)),
)
def test_open_questions_come_back_unchanged(read, quiz, name):
    content = WRITERS[name]([{"question": text, "answer": forms} for text, forms in quiz])
    assert [(q.text, list(q.accepted)) for q in read(content, name, kind="open")] == quiz


@seeded(120)
@given(
    start=st.sampled_from([b"", b"PAR1", b"PK\x03\x04", b"\x1f\x8b", b"\xff\xfe", b'{"', b"["]),
    noise=st.binary(max_size=200),
    name=st.sampled_from(list(WRITERS)),
)
def test_random_bytes_are_refused_by_name(refusal, start, noise, name):
    assert name in refusal(start + noise, name)


@seeded(120)
@given(
    name=st.sampled_from(list(WRITERS)),
    options=st.sampled_from(OPTION_LAYOUTS),
    position=st.integers(0, 10_000),
    removed=st.sampled_from([0, 1, 5, 10_000]),
    inserted=st.sampled_from([b"", b'"', b",", b"[", b"}", b"\n", b"\xff", b"\\ud800", b"null"]),
)
def test_a_damaged_file_is_read_or_refused_by_name(
    read, name, options, position, removed, inserted
):
    content = WRITERS[name](records(QUIZ, options))
    data = content.encode() if isinstance(content, str) else content
    position %= len(data)
    try:
        loaded = read(data[:position] + inserted + data[position + removed :], name)
    except UserError as error:
        assert name in str(error)
    else:
        assert all(question.text and question.answer is not None for question in loaded)
