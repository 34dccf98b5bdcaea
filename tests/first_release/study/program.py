"""A user's program against the first release. Run in this folder, it prints JSON."""

import json
from dataclasses import asdict
from pathlib import Path

from roleprobe.extraction.session import Session

from roleprobe.analyze import analyze
from roleprobe.cli import main
from roleprobe.errors import UserError
from roleprobe.extraction.loading import Loader
from roleprobe.extraction.settings import Extraction
from roleprobe.models.files import locate
from roleprobe.models.settings import Checkpoint
from roleprobe.probes.settings import Probing
from roleprobe.prompts.settings import Cast, Prompts
from roleprobe.questions.grading import extract_answer, is_correct
from roleprobe.questions.jobs import select_items
from roleprobe.questions.question import Question
from roleprobe.questions.settings import Dataset, Source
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

loader = Loader(locate(Checkpoint(id="model"), Path("cache")), allow_gpu=False)
items = select_items(Dataset(name="sums", source="sums.jsonl"))
session = Session(loader, Cast.of(Prompts()), items, [1, 2], ["before_answer"], Extraction())
answers = "".join(rows["generator"][0].columns["answer"] for rows in session.rows())

analyze(study / "activations", Path("again"), Probing(folds=3, pca=8), Bootstrap(resamples=40), 1)
main(["cache", "show"])
graded = is_correct(extract_answer("Paris.\nIt lies on the Seine."), ["paris"])
found = {"ids": [q.id for q in asked], "answers": answers, "graded": graded, "refused": refused}
print(json.dumps(found | {"scored": scored}))
