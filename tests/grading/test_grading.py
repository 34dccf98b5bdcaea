import pytest
from grading.grading_cases import CASES
from hypothesis import given
from hypothesis import strategies as st

from roleprobe.errors import UserError
from roleprobe.grading.grade import grade
from roleprobe.grading.graders import grader_signature, named_grader
from roleprobe.grading.matching import formulas

PIECES = [*"0123456789 .,-/^{}()$%\\\n", "not ", " or ", "May ", "half", "one ", "km", r"\frac"]
PIECES += [r"\boxed", "answer is ", "é", "大", "²", "½", "a ", "=", "e", " million", "\u0301"]
NOISE = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@pytest.mark.parametrize("kind", CASES)
def test_grades(kind):
    graded = [(form, reply, grade(reply, [form], *rest)) for form, reply, _, *rest in CASES[kind]]
    assert graded == [case[:3] for case in CASES[kind]]


def test_any_accepted_form_will_do():
    assert grade("Christiania", ["Oslo", "Christiania"]) is True
    assert grade("Oslo or Christiania", ["Oslo", "Christiania"]) is True
    assert grade("Bergen", ["Oslo", "1624"]) is False
    assert grade("O", "Oslo") is False


@given(st.integers(-(10**9), 10**9), st.sampled_from(", "))
def test_a_number_matches_itself_however_it_is_grouped(number, mark):
    assert grade(f"about {number:,} kg.".replace(",", mark), [str(number)]) is True
    assert grade(f"{number + 1:,}".replace(",", mark), [str(number)]) is False


@given(st.fractions(-99, 99, max_denominator=50), st.fractions(-99, 99, max_denominator=50))
def test_fractions_are_equal_when_python_says_so(first, second):
    for said in (first, second):
        reply = rf"$\frac{{{2 * said.numerator}}}{{{2 * said.denominator}}}$"
        assert grade(reply, [str(first)]) is (said == first)


@given(NOISE, NOISE, NOISE)
def test_any_text_gets_a_grade_and_an_answer_matches_itself(reply, form, question):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(formulas, "are_equal", str.__eq__)
        assert grade(reply, [form], question) in (True, False, None)
        assert grade(f"{form}x", [f"{form}x"], question) is True


@pytest.fixture
def grader_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    file = tmp_path / "my_own_grader.py"
    file.write_text(
        "def exact(reply, accepted): return reply in accepted\n"
        "def unsure(reply, accepted, question): return None if question else 1\n"
        "def wordy(reply, accepted): return 'wrong'\n"
        "def broken(reply, accepted): return 1 / 0\n"
        "def short(reply): return True\n"
    )
    return file


@pytest.mark.parametrize("place", ["my_own_grader.py", "my_own_grader"])
def test_a_user_s_grader_is_found_by_file_or_module(grader_file, place):
    exact, unsure = (named_grader(f"{place}:{name}") for name in ("exact", "unsure"))
    assert (exact("oslo", ["Oslo"], "Where?"), exact("Oslo", ["Oslo"], "Where?")) == (False, True)
    assert unsure("x", ["y"], "Where?") is None and unsure("x", ["y"], "") is True
    before = grader_signature(f"{place}:exact")
    grader_file.write_text("def exact(reply, accepted): return True\n")
    assert grader_signature(f"{place}:exact") != before


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("my_own_grader.py:wordy", "gave 'wrong'"),
        ("my_own_grader.py:broken", "failed on the reply 'x' .ZeroDivisionError"),
        ("my_own_grader.py:short", "must take"),
        ("my_own_grader.py:missing", "no function 'missing'"),
        ("other.py:exact", "cannot be loaded"),
    ],
)
def test_a_faulty_grader_is_named(grader_file, name, expected):
    with pytest.raises(UserError, match=expected):
        named_grader(name)("x", ["y"], "")
