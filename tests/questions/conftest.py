import pytest

from roleprobe.errors import UserError
from roleprobe.questions.settings import Source
from roleprobe.questions.sources import load_questions


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file, and load it."""

    def read(content, name="quiz.csv", need_answers=True, **keys):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_questions(Source(source=str(path), **keys), need_answers=need_answers)

    return read


@pytest.fixture
def refusal(read):
    """The message with which a file is refused."""

    def refusal(*args, **keys):
        with pytest.raises(UserError) as caught:
            read(*args, **keys)
        return str(caught.value)

    return refusal
