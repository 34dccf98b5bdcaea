"""Runs the parts that are named, or the usual ones. The figures are in docs/."""

import os
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path

PARTS = [
    "extraction",
    "generation",
    "analysis",
    "calibration",
    "causal",
]
ON_REQUEST = [
    "agreement",
    "answers",
    "approximation",
    "architectures",
    "cpu",
    "decoding",
    "gpu",
    "host",
    "server",
    "monitor",
    "recalibration",
    "watching",
    "causal_calibration",
    "peers",
    "rivals",
]

if __name__ == "__main__":
    parser = ArgumentParser(prog="scripts/benchmark", description=__doc__)
    names = f"{', '.join(PARTS)}; and only when named: {', '.join(ON_REQUEST)}"
    parser.add_argument("parts", nargs="*", metavar="PART", help=names)
    parser.add_argument("--source", default="mmlu", help="The questions, as in a config.")
    parser.add_argument("--questions", type=int, default=32)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--dtype", default="auto", help="For answers, generation, monitor.")
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    parser.add_argument("--study", default="results/facts/smollm2-1.7b", help="A finished study.")
    parser.add_argument(
        "--tiny", action="store_true", help="For gpu and watching: a size that a CPU runs."
    )
    parser.add_argument("--layers", type=int, default=7, help="For analysis.")
    parser.add_argument("--cache", type=Path, default=Path("cache"), help="An activation cache.")
    args = parser.parse_args()
    if unknown := set(args.parts) - {*PARTS, *ON_REQUEST}:
        parser.error(f"no such part: {', '.join(unknown)}")
    # Before torch, so that the peers get huge pages too.
    import_module("roleprobe.extraction")
    for part in args.parts or PARTS:
        print(f"\n== {part} ==", flush=True)
        import_module(f"benchmarks.{part}").main(args)
