"""The parts of `roleprobe check` that go beyond a trial of the study."""
