import logging
import os
import sys

# Tests run side by side, and idle BLAS threads would spin against each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def unspoilt_proofs(request):
    """A way that one test has broken must not count as disproved in the next."""
    yield
    proof = sys.modules.get("roleprobe.engine.batching.proof")
    if proof and "monkeypatch" in request.fixturenames:
        proof._FOUND = {key: None for key, fault in proof._FOUND.items() if not fault}


@pytest.fixture(scope="session")
def llama(tmp_path_factory):
    import tiny

    return tiny.save_model(tmp_path_factory.mktemp("llama"))


@pytest.fixture
def undrawn(monkeypatch):
    """Figures are built but not rendered, which is most of a small analysis's time."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, file, **__: file.write(b"-"))


@pytest.fixture
def cli(capsys):
    """Run `roleprobe` in this process: its exit code, output and messages."""
    from roleprobe.cli import main

    def run(*arguments):
        try:
            main([str(argument) for argument in arguments])
            code = 0
        except SystemExit as end:
            code = end.code
        finally:
            logging.getLogger("roleprobe").setLevel(logging.NOTSET)
        return (code, *capsys.readouterr())

    return run
