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
stored = {"pretrained_model_name_or_path": MODEL["id"], "revision": MODEL["revision"]}
names = {
    "model": AutoModelForCausalLM.from_pretrained(**stored, dtype="float32"),
    "tokenizer": AutoTokenizer.from_pretrained(**stored),
}
rows = [
    [question.text, *question.choices, "ABCD"[question.answer]]
    for question in roleprobe.load_questions("facts", questions=48)
]
with tempfile.TemporaryDirectory() as folder, chdir(folder):
    pd.DataFrame(rows, columns=["Question", *"ABCD", "Answer"]).to_excel("quiz.xlsx", index=False)
    exec(EXAMPLE, names)
    asked = roleprobe.Results.open("out").questions
    assert len(asked) == len(rows)
    assert Path("out/report.html").exists()
print("To compare between environments:", "".join(asked["answer"]), asked["verifier_score"].mean())
