"""The `roleprobe` command. Each subcommand imports what it needs, to start quickly."""

import shutil
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

import roleprobe
from roleprobe.cli import questions
from roleprobe.cores import CORES
from roleprobe.errors import UserError
from roleprobe.logs import reporting
from roleprobe.workflow.config import DEFAULT_CONFIG, Config, load_config_files, workflow_root

SLURM_PROFILE = Path("workflow/profiles/slurm/config.yaml")


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments[:1] == ["run"]:
        if {"-h", "--help"}.isdisjoint(arguments):
            from roleprobe.cli.run.command import run

            run(arguments[1:], CORES)
        arguments = ["run", "--help"]
    args = parser().parse_args(arguments)
    with reporting():
        args.action(args)


def parser() -> ArgumentParser:
    top = ArgumentParser(prog="roleprobe", description=roleprobe.__doc__)
    top.add_argument("--version", action="version", version=f"%(prog)s {roleprobe.__version__}")
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: object, summary: str) -> ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(action=action)
        return added

    _describe_run(command("run", None, "Run the workflow here, and print each study's verdict."))
    command("init", _init, "Write a config and a Slurm profile to start from.")
    questions.add_arguments(
        command("questions", questions.run, "Print questions as they are read.")
    )

    check = command("check", _check, "Try a config on a few questions before a long run.")
    check.add_argument("--questions", type=_positive, default=32, help="How many (default 32).")
    check.add_argument(
        "--here", action="store_true", help="Load the model even on a cluster's login node."
    )

    analyze = command("analyze", _analyze, "Analyse FOLDER/<role>/layer<k>.parquet files.")
    analyze.add_argument("folder", type=Path, metavar="FOLDER")
    analyze.add_argument("--out", type=Path, required=True, metavar="DIR")
    analyze.add_argument("--cores", type=_positive, default=CORES)
    for takes_config in (check, analyze):
        takes_config.add_argument("--configfile", type=Path, nargs="+", default=[], metavar="F")

    score = command("score", _score, "Give each answer, new or given, its chance of being wrong.")
    evaluate = command("evaluate", _evaluate, "Measure a monitor on graded questions.")
    for serving in (score, evaluate):
        serving.add_argument("monitor", type=Path, metavar="MONITOR")
        questions.add_source_arguments(serving)
        serving.add_argument("--model", help="Where the monitor's model is, if it has moved.")
        serving.add_argument("--cache", type=Path, help="An activation cache to use and fill.")
    evaluate.add_argument("--questions", type=_positive, metavar="N", help="Use a sample of N.")
    evaluate.add_argument("--grader", help="Your own grader: `file.py:function`.")
    evaluate.add_argument(
        "--recalibrate", type=Path, metavar="DIR", help="Write a copy that is set for these."
    )
    evaluate.add_argument(
        "--false-alarm-rate", type=float, metavar="P", help="For that copy (default: as before)."
    )

    cache = command("cache", _cache, "Show or prune the activation cache.")
    cache.add_argument("operation", choices=["show", "prune"], nargs="?", default="show")
    cache.add_argument("--cache", type=Path, default=Path("cache"), metavar="DIR")
    cache.add_argument("--model", help="Prune this model: its id, or its key from `show`.")
    cache.add_argument("--unused-days", type=float, help="Prune shards not used for this long.")
    return top


def _describe_run(run: ArgumentParser) -> None:
    """Only for its help: Snakemake reads the arguments."""
    run.add_argument("targets", nargs="*", metavar="TARGET", help="Files or rules (default: all).")
    run.add_argument("--configfile", metavar="F", help=f"The config (default: {DEFAULT_CONFIG}).")
    run.add_argument("--directory", metavar="DIR", help="Where to work and write (default: here).")
    run.add_argument("--cores", metavar="N", help="How many to use (default: all).")
    run.add_argument("--profile", metavar="DIR", help=f"For Slurm: {SLURM_PROFILE.parent}.")
    run.add_argument("--dry-run", action="store_true", help="List the jobs, and run none.")
    run.add_argument("--printshellcmds", action="store_true", help="Show Snakemake's own output.")
    run.epilog = "Every other argument of Snakemake works too: see `snakemake --help`."


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError("give a whole number, 1 or more")
    return int(text)


def _init(_: Namespace) -> None:
    if DEFAULT_CONFIG.exists():
        raise UserError(f"{DEFAULT_CONFIG} exists already. Edit it, or move it away first.")
    for path in (DEFAULT_CONFIG, SLURM_PROFILE):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(workflow_root() / path, path)
            print(f"Wrote {path}")
    print(f"Edit {DEFAULT_CONFIG}, try it with `roleprobe check`, then `roleprobe run`.")


def _check(args: Namespace) -> None:
    from roleprobe.workflow.plan import Plan

    plan = Plan(load_config_files(args.configfile), [path.parent for path in args.configfile])
    from roleprobe.cli.check import check

    for line in check(plan, args.questions, args.here, args.configfile):
        print(line, flush=True)


def _analyze(args: Namespace) -> None:
    from roleprobe.analyze import analyze
    from roleprobe.cli.run.outcome import answers_in
    from roleprobe.workflow.entries import located

    # Without --configfile the defaults hold, whatever study this folder may have.
    config = load_config_files(args.configfile) if args.configfile else Config.model_construct()
    search = [path.parent for path in args.configfile]
    probes = [located(entry, search) for entry in config.probes]
    settings = (config.probe, config.bootstrap, args.cores, config.monitor)
    analyze(args.folder, args.out, *settings, probes)
    print(*answers_in(args.out), sep="\n")
    print(f"The report is {args.out / 'report.html'}")


def _score(args: Namespace) -> None:
    from roleprobe.cli.score import score

    score(args)


def _evaluate(args: Namespace) -> None:
    from roleprobe.cli.score import evaluate

    evaluate(args)


def _cache(args: Namespace) -> None:
    from roleprobe.engine.inventory import describe, prune

    if args.operation == "prune":
        if args.model is None and args.unused_days is None:
            raise UserError("Say what to prune, with --model or --unused-days (0 for everything).")
        print(f"Freed {prune(args.cache, args.model, args.unused_days or 0) / 1e6:,.1f} MB.")
    print("\n".join(describe(args.cache)) or "The cache is empty.")
