"""Does a probe trained while a model judges answers also catch the model's own mistakes?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from roleprobe.activations.dataset import Activations
    from roleprobe.causal.in_memory import causal_test
    from roleprobe.causal.steering.hooks import steer
    from roleprobe.errors import UserError
    from roleprobe.extraction.extract import extract
    from roleprobe.grading.grade import grade
    from roleprobe.monitor.live.scoring import Monitor
    from roleprobe.questions.question import Question
    from roleprobe.questions.sources import load_questions
    from roleprobe.report.verdict import Verdict
    from roleprobe.study.compare import compare_roles
    from roleprobe.study.results import Results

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
    "Monitor": "monitor.live.scoring",
    "Question": "questions.question",
    "Results": "study.results",
    "UserError": "errors",
    "Verdict": "report.verdict",
    "causal_test": "causal.in_memory",
    "compare_roles": "study.compare",
    "extract": "extraction.extract",
    "grade": "grading.grade",
    "load_questions": "questions.sources",
    "steer": "causal.steering.hooks",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'roleprobe' has no attribute {name!r}")
    return getattr(import_module(f"roleprobe.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
