"""Does a probe trained while a model judges answers also catch the model's own mistakes?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from roleprobe import aliases

if TYPE_CHECKING:
    from roleprobe.activations.dataset import Activations
    from roleprobe.analysis.causal_test import causal_test
    from roleprobe.analysis.compare import compare_roles
    from roleprobe.analysis.results import Results
    from roleprobe.errors import UserError
    from roleprobe.extraction.extract import extract
    from roleprobe.extraction.steering.hooks import steer
    from roleprobe.questions.grading import grade
    from roleprobe.questions.question import Question
    from roleprobe.questions.sources import load_questions
    from roleprobe.report.verdict import Verdict
    from roleprobe.scoring import Monitor

__version__ = "0.2.0"
__all__ = [
    "Activations",
    "Monitor",
    "Question",
    "Results",
    "UserError",
    "Verdict",
    "__version__",
    "causal_test",
    "compare_roles",
    "extract",
    "grade",
    "load_questions",
    "steer",
]
# Each is imported at its first use, so that `import roleprobe` loads neither torch nor pandas.
_HOMES = {
    "Activations": "activations.dataset",
    "Monitor": "scoring",
    "Question": "questions.question",
    "Results": "analysis.results",
    "UserError": "errors",
    "Verdict": "report.verdict",
    "causal_test": "analysis.causal_test",
    "compare_roles": "analysis.compare",
    "extract": "extraction.extract",
    "grade": "questions.grading",
    "load_questions": "questions.sources",
    "steer": "extraction.steering.hooks",
}

aliases.install()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'roleprobe' has no attribute {name!r}")
    return getattr(import_module(f"roleprobe.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
