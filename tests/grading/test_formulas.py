"""Grades that need math-verify, whose process takes seconds to start."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from grading.grading_cases import FORMULAS

from roleprobe.grading.grade import grade
from roleprobe.grading.matching import formula_process

pytestmark = pytest.mark.slow


def test_grades():
    assert [(form, reply, grade(reply, [form])) for form, reply, _ in FORMULAS] == FORMULAS


def test_an_endless_calculation_is_unclear_in_any_thread_and_harms_no_later_one(monkeypatch):
    with monkeypatch.context() as patch, ThreadPoolExecutor(1) as threads:
        patch.setattr(formula_process, "PROCESSOR_SECONDS", 0.3)
        assert threads.submit(grade, "9^{9^{9^{9}}}", ["7"]).result() is None
    assert grade(r"\sqrt{49}", ["7"]) is True


def test_no_text_is_run_as_code(tmp_path, monkeypatch):
    import sympy
    from sympy.parsing import sympy_parser

    mark = tmp_path / "ran"
    code = f"open({str(mark)!r}, 'w').close()"
    for text in (code, rf"\text{{{code}}}+1", rf"\frac{{{code}}}{{2}}"):
        assert formula_process.are_equal("1", text) is not True
        assert formula_process.are_equal(text, "1") is not True
    assert not mark.exists()

    sympy.sympify(code)  # SymPy does run text, until the guard is in place.
    mark.unlink()
    monkeypatch.setattr(sympy_parser, "stringify_expr", sympy_parser.stringify_expr)
    refused = formula_process.allow_only_numerals()
    with pytest.raises(ValueError, match="numerals"):
        sympy.sympify(code)
    assert refused == [code] and not mark.exists() and sympy.sympify("1.5") == 1.5
