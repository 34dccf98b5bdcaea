"""Keeps the functions and classes of version 0.1 importable where they were."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

# By old module: each name that has left it, and its `module:name` now. `*` stands for all others.
MOVED: dict[str, dict[str, str]] = {
    "extraction.engine": {
        "Engine": "extraction.request_runner:RequestRunner",
        "*": "extraction.request_runner",
    },
    "extraction.network": {
        "Network": "extraction.hooked_model:HookedModel",
        "*": "extraction.hooked_model",
    },
    "extraction.session": {
        "Session": "extraction.question_runner:QuestionRunner",
        "*": "extraction.question_runner",
    },
    "extraction.ways": {},
    "extraction.ways.choice": {
        "choose_way": "extraction.batching.choice:choose_strategy",
        "FASTEST_EXACT_WAY": "extraction.batching.choice:FASTEST_EXACT_STRATEGY",
        "WAYS": "extraction.batching.choice:STRATEGIES",
        "*": "extraction.batching.choice",
    },
    "extraction.ways.padded": {"*": "extraction.batching.padded"},
    "extraction.ways.prefix_cache": {"*": "extraction.batching.prefix_cache"},
    "extraction.ways.tree": {"*": "extraction.batching.tree"},
    "extraction.ways.way": {"Way": "extraction.batching.strategy:BatchingStrategy"},
    "monitor.export": {"alarm_threshold": "monitor.threshold:alarm_threshold"},
    "probes.cell": {"Cell": "probes.fold_probes:FoldProbes", "*": "probes.fold_probes"},
    "probes.fits": {"read_fits_by_layer": "probes.fits:read_fits"},
    "probes.rows": {
        "write_roles": "probes.rows:write_splits",
        "read_layer": "probes.states:read_layer",
    },
    "prompts.settings": {"Cast": "prompts.settings:RoleSet"},
    "report.pages": {
        "write_summary": "report.pages:summary_page",
        "write_report": "report.pages:report_page",
    },
    "statistics.verdict": {"explained_by_confidence": "statistics.shortcuts:explains_away"},
    "report.story": {"Story": "report.text:ReportText", "*": "report.text"},
    "statistics.evidence": {
        "Evidence": "statistics.resampled_aucs:ResampledAucs",
        "*": "statistics.resampled_aucs",
    },
}


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, *_: Any) -> ModuleSpec | None:
        package, _dot, module = name.partition(".")
        if package != "roleprobe" or module not in MOVED:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:
            return ModuleSpec(name, _Loader(name, ""), is_package=not MOVED[module])
        spec.loader = _Loader(name, spec.origin)
        return spec


class _Loader(SourceFileLoader):
    """Runs the module if it still has a file, and lets it answer for the names that it lost."""

    def exec_module(self, module: ModuleType) -> None:
        moved = MOVED[self.name.removeprefix("roleprobe.")]

        def old_name(name: str) -> Any:
            if name.startswith("__") or not (name in moved or "*" in moved):
                raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
            home, _, new_name = moved.get(name, moved.get("*", "")).partition(":")
            return getattr(import_module(f"roleprobe.{home}"), new_name or name)

        vars(module)["__getattr__"] = old_name
        if self.path:
            super().exec_module(module)
