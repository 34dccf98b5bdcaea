"""A user's program against the first release. Run in this folder, it prints JSON."""

import json
from dataclasses import asdict
from pathlib import Path

from roleprobe.analyze import analyze
from roleprobe.cli import main
from roleprobe.errors import UserError
from roleprobe.probes.settings import Probing
from roleprobe.questions.question import Question
from roleprobe.questions.settings import Source
from roleprobe.questions.sources import load_questions
from roleprobe.scoring import Monitor
from roleprobe.statistics.settings import Bootstrap

study = Path("results/sums/tiny")
questions = load_questions(Source(source="sums.jsonl"))
asked = [*questions[:2], Question("What is 1 plus 1?", ("1", "2", "3", "4"))]
scored = [asdict(found) for found in Monitor(study / "monitor").score(asked)]
try:
    load_questions(Source(source="absent.csv"))
except UserError:
    refused = True

analyze(study / "activations", Path("again"), Probing(folds=3, pca=8), Bootstrap(resamples=40), 1)
main(["cache", "show"])
found = {"ids": [q.id for q in asked], "refused": refused}
print(json.dumps(found | {"scored": scored}))
