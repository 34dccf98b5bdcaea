"""math-verify in a process of its own.

A reply such as 9^{9^{9^9}} keeps one C call busy for ever. Only the end of a process stops that,
from any thread. Run as a program, this file is that process, and imports nothing of roleprobe.
"""

import atexit
import json
import logging
import os
import re
import resource
import signal
import subprocess
import sys
import threading
from functools import lru_cache
from typing import Any

PROCESSOR_SECONDS = 3.0
"""For one pair. Not by the clock, so that a busy machine gives the same grades."""
MAX_BYTES = 4 * 2**30
READY = "ready\n"
NUMERAL = re.compile(r"[-+]?[\d.]+(?:[eE][-+]?\d+)?(?:/\d+)?")

_lock = threading.Lock()
_workers: dict[int, subprocess.Popen[str]] = {}
"""By the process that started each, since a fork must not share its parent's pipes."""


@lru_cache(maxsize=4096)
def are_equal(accepted: str, formula: str) -> bool | None:
    """None where either is no LaTeX that math-verify can read, or it runs out of time."""
    with _lock:
        line = ""
        try:
            worker = _worker()
            assert worker.stdin and worker.stdout
            print(json.dumps([accepted, formula, PROCESSOR_SECONDS]), file=worker.stdin, flush=True)
            line = worker.stdout.readline()
        finally:
            if not line:
                _stop()
        return json.loads(line or "null")


def _worker() -> subprocess.Popen[str]:
    worker = _workers.get(os.getpid())
    if worker is None or worker.poll() is not None:
        _stop()
        worker = _workers[os.getpid()] = subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"},
        )
        assert worker.stdout
        if worker.stdout.readline() != READY:
            raise RuntimeError("math-verify did not start. Its own error is above.")
    return worker


@atexit.register
def _stop() -> None:
    if worker := _workers.pop(os.getpid(), None):
        worker.kill()
        worker.communicate()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides.
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    logging.disable()
    answers, sys.stdout = sys.stdout, sys.stderr
    _verified("1+x", r"\frac{1}{2}")  # What SymPy imports late is then not counted or guarded.
    refused = allow_only_numerals()
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    if sys.platform == "linux" and soft == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, hard))
    print(end=READY, file=answers, flush=True)
    for line in sys.stdin:
        accepted, formula, seconds = json.loads(line)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            result = _verified(accepted, formula)
        except Exception:  # SymPy raises all kinds on formulas that make no sense.
            result = None
        signal.setitimer(signal.ITIMER_PROF, 0)
        # math-verify takes a refusal, like any error, for a difference.
        result = None if refused and not result else result
        refused.clear()
        print(json.dumps(result), file=answers, flush=True)


def allow_only_numerals() -> list[str]:
    """SymPy hands any string to `eval` by way of one function. Returns a log of those refused."""
    from sympy.parsing import sympy_parser

    stringify, refused = sympy_parser.stringify_expr, []

    def guarded(text: str, *arguments: Any) -> str:
        if not NUMERAL.fullmatch(text):
            refused.append(text)
            raise ValueError("Only numerals are evaluated.")
        return stringify(text, *arguments)

    sympy_parser.stringify_expr = guarded
    return refused


def _verified(accepted: str, formula: str) -> bool | None:
    from math_verify import LatexExtractionConfig, LatexNormalizationConfig, parse, verify

    # Its list of units would take the t from 2t.
    cleaning = LatexNormalizationConfig(
        basic_latex=True, units=False, malformed_operators=True, nits=True, boxed="all"
    )
    config = [LatexExtractionConfig(boxed_match_priority=0, normalization_config=cleaning)]
    gold, given = (
        parse(rf"\boxed{{{text}}}", config, "no_fallback", "first_match", parsing_timeout=0)
        for text in (accepted, formula)
    )
    if not gold or not given:
        return None
    return verify(gold, given, timeout_seconds=0, raise_on_error=True)


if __name__ == "__main__":
    _serve()
