"""`roleprobe score` and `roleprobe evaluate`. The rows are read before torch is imported."""

import json
from argparse import Namespace
from dataclasses import asdict

from roleprobe.cli.questions import print_lines, source_from
from roleprobe.monitor.format import read_monitor
from roleprobe.questions.sources import load_questions


def score(args: Namespace) -> None:
    read_monitor(args.monitor)
    asked = load_questions(source_from(args), responses=True)
    from roleprobe.monitor.live.scoring import Monitor

    found = Monitor(args.monitor, args.model, args.cache).score(asked)
    print_lines((json.dumps(asdict(scored)) for scored in found), at_once=True)


def evaluate(args: Namespace) -> None:
    read_monitor(args.monitor)
    asked = load_questions(source_from(args), responses=True, questions=args.questions or "all")
    from roleprobe.monitor.live.scoring import Monitor

    monitor = Monitor(args.monitor, args.model, args.cache)
    keys = {"false_alarm_rate": args.false_alarm_rate, "grader": args.grader}
    print(json.dumps(monitor.evaluate(asked, args.recalibrate, **keys)))
