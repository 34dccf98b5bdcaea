"""The README's Python example, as written, on the smoke study's model and a few questions."""

import re
import tempfile
from contextlib import chdir
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import yaml
from transformers import AutoModelForCausalLM, AutoTokenizer

import roleprobe

ROOT = Path(__file__).parents[1]
SMOKE = yaml.safe_load((ROOT / "config/smoke.yaml").read_text())
[MODEL] = SMOKE["models"]
EXAMPLE = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[0]

print(*(f"{name} {version(name)}" for name in ("torch", "transformers", "pandas", "numpy")))
names = {
    name: loader.from_pretrained(MODEL["id"], revision=MODEL["revision"])
    for name, loader in {"model": AutoModelForCausalLM, "tokenizer": AutoTokenizer}.items()
}
rows = [
    [question.text, *question.choices, "ABCD"[question.answer]]
    for question in roleprobe.load_questions("facts", questions=32)
]
with tempfile.TemporaryDirectory() as folder, chdir(folder):
    pd.DataFrame(rows, columns=["Question", *"ABCD", "Answer"]).to_excel("quiz.xlsx", index=False)
    exec(EXAMPLE, names)
    assert len(roleprobe.Results.open("out").questions) == len(rows)
    assert Path("out/report.html").exists()
