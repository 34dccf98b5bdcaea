import logging
import re

import pytest

from roleprobe.extraction import progress


def test_the_time_left_leaves_out_the_loading_and_follows_batches(monkeypatch, caplog):
    clock = [0.0]

    def batches_of_six():
        clock[0] += 300
        for index in range(24):
            clock[0] += 30 * (index % 6 == 0)
            yield index

    monkeypatch.setattr("tqdm.std.time", lambda: clock[0])
    caplog.set_level(logging.INFO, "roleprobe")
    assert list(progress.with_progress(batches_of_six(), 24, "m")) == list(range(24))
    first, *timed, last = caplog.messages
    assert (first, last) == ("m: 1/24 questions", "m: 24/24 questions")
    for line, done in zip(timed, (7, 13, 19), strict=True):
        minutes, seconds = re.fullmatch(
            rf"m: {done}/24 questions, about (..):(..) left", line
        ).groups()
        assert 60 * int(minutes) + int(seconds) == pytest.approx(5 * (24 - done), abs=1)
