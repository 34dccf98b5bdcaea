from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from roleprobe.questions.question import Question
from roleprobe.questions.sampling import take_sample
from roleprobe.questions.settings import Dataset

POOL = [Question(f"q{n}", ("a", "b"), 0, subject="xxxxxxyyyz"[n % 10]) for n in range(200)]


def sample(size, pool=POOL, **keys):
    return take_sample(pool, Dataset(name="d", source="s", questions=size, **keys))


@given(st.integers(1, 200), st.integers(0, 50), st.integers(0, 99))
def test_a_sample_is_in_proportion_and_part_of_a_larger_one(size, more, seed):
    small = sample(size, seed=seed)
    assert set(small) <= set(sample(size + more, POOL[::-1], seed=seed))
    counts = Counter(question.subject for question in small)
    assert all(
        abs(counts[s] - size * share) < 2 for s, share in {"x": 0.6, "y": 0.3, "z": 0.1}.items()
    )


def test_repeats_come_last_in_a_stratified_sample_and_in_place_in_the_first_rows():
    pool = POOL[:5] * 2 + POOL[5:10]
    assert len(set(sample(10, pool))) == 10
    assert sample(10, pool, sample="first") == pool[:10]
