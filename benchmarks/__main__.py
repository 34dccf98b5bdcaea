"""Runs the parts that are named, or all. The figures are in docs/."""

import os
from argparse import ArgumentParser
from importlib import import_module

PARTS = ["extraction", "scaling", "precision", "analysis", "calibration"]

if __name__ == "__main__":
    parser = ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; or monitor")
    parser.add_argument("--source", default="mmlu", help="The questions, as in a config.")
    parser.add_argument("--questions", type=int, default=32)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    parser.add_argument("--study", default="results/facts/smollm2-1.7b", help="For monitor.")
    args = parser.parse_args()
    if unknown := set(args.parts) - {*PARTS, "monitor"}:
        parser.error(f"no such part: {', '.join(unknown)}")
    # Before torch, so that the peers get huge pages too.
    import_module("roleprobe.extraction")
    for part in args.parts or PARTS:
        print(f"\n== {part} ==", flush=True)
        import_module(f"benchmarks.{part}").main(args)
