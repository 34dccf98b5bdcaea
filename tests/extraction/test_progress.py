import logging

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
    assert caplog.messages == [
        "m: 1/24 questions",
        "m: 7/24 questions, about 01:25 left",
        "m: 13/24 questions, about 00:55 left",
        "m: 19/24 questions, about 00:25 left",
        "m: 24/24 questions",
    ]
