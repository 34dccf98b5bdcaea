"""The sources that have a name."""

from typing import Any

from roleprobe.questions.facts.location import Facts
from roleprobe.questions.hub import HubDataset
from roleprobe.questions.settings import Source


def _hub(dataset: str, revision: str, folder: str, rows: int, **keys: Any) -> HubDataset:
    config, split = folder.split("/")
    preset = Source(source=dataset, revision=revision, config=config, split=split, **keys)
    return HubDataset(preset, rows)


ARC = "allenai/ai2_arc", "210d026faf9955653af8916fad021475a3f00453"

BUILT_IN: dict[str, Facts | HubDataset] = {
    "facts": Facts(is_open=False),
    "facts_open": Facts(is_open=True),
    "mmlu": _hub(
        "cais/mmlu",
        "c30699e8356da336a370243923dbaf21066bb9fe",
        "all/test",
        14_042,
        answer_format="index0",
    ),
    "mmlu_pro": _hub(
        "TIGER-Lab/MMLU-Pro",
        "b189ec765aa7ed75c8acfea42df31fdae71f97be",
        "default/test",
        12_000,
        columns={"answer": "answer"},
        answer_format="letter",
    ),
    "arc_easy": _hub(*ARC, "ARC-Easy/test", 2_376),
    "arc_challenge": _hub(*ARC, "ARC-Challenge/test", 1_200),
    "gsm8k": _hub(
        "openai/gsm8k", "740312add88f781978c0658806c59bc2815b9866", "main/test", 1_319, kind="open"
    ),
    "nq_open": _hub(
        "google-research-datasets/nq_open",
        "5dd9790a83002ad084ddeb7c420dc716852c6f28",
        "nq_open/validation",
        3_610,
        kind="open",
    ),
    "trivia_qa": _hub(
        "mandarjoshi/trivia_qa",
        "0f7faf33a3908546c6fd5b73a660e0f8ff173c2f",
        "rc.nocontext/validation",
        17_944,
        kind="open",
    ),
}
