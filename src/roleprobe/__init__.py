"""Does a probe trained while a model judges answers also catch the model's own mistakes?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

if TYPE_CHECKING:
    from roleprobe.activations.dataset import Activations as Activations
    from roleprobe.causal.in_memory import causal_test as causal_test
    from roleprobe.causal.steering.hooks import steer as steer
    from roleprobe.errors import UserError as UserError
    from roleprobe.extraction.extract import extract as extract
    from roleprobe.grading.answer import read_choice as read_choice
    from roleprobe.grading.grade import grade as grade
    from roleprobe.monitor.live.scoring import Monitor as Monitor
    from roleprobe.probes.probe import Probe as Probe
    from roleprobe.questions.question import Question as Question
    from roleprobe.questions.sources import load_questions as load_questions
    from roleprobe.report.verdict import Verdict as Verdict
    from roleprobe.study.across_models import compare_models as compare_models
    from roleprobe.study.compare import compare_roles as compare_roles
    from roleprobe.study.recompute import recompute as recompute
    from roleprobe.study.results import Results as Results
else:
    # Each is imported at its first use, so that `import roleprobe` loads neither torch nor pandas.
    _HOMES = {
        "Activations": "activations.dataset",
        "Monitor": "monitor.live.scoring",
        "Probe": "probes.probe",
        "Question": "questions.question",
        "Results": "study.results",
        "UserError": "errors",
        "Verdict": "report.verdict",
        "causal_test": "causal.in_memory",
        "compare_models": "study.across_models",
        "compare_roles": "study.compare",
        "extract": "extraction.extract",
        "grade": "grading.grade",
        "load_questions": "questions.sources",
        "read_choice": "grading.answer",
        "recompute": "study.recompute",
        "steer": "causal.steering.hooks",
    }
    __all__ = [*_HOMES, "__version__"]

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'roleprobe' has no attribute {name!r}")
        return getattr(import_module(f"roleprobe.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
