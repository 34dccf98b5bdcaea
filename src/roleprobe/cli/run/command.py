"""Runs Snakemake in this process, with our defaults and our display."""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import NoReturn

from snakemake.cli import args_to_api, parse_args
from snakemake.exceptions import print_exception
from snakemake.logging import logger

from roleprobe.cli.run.display import Display
from roleprobe.workflow.config import workflow_root
from roleprobe.workflow.gpus import visible_gpus


def run(arguments: list[str], cores: int) -> NoReturn:
    # Snakemake's cluster jobs and plugins look for programs on the PATH.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    # The default scheduler starts a solver for every job, which takes longer than many jobs do.
    ours = ["--keep-going", "--scheduler=greedy", f"--snakefile={workflow_root() / 'Snakefile'}"]
    # As in profiles/default, which an installed package lacks.
    ours += ["--rerun-incomplete", "--nolock"]
    succeeded = False
    with Display() as display:
        try:
            parser, args = _parse([*ours, *arguments])
            _size(args, cores)
            if not _wants_snakemakes_output(args):
                logger.addFilter(display.observe)
            succeeded = args_to_api(args, parser)
        except Exception as error:
            print_exception(error)
        display.succeeded = succeeded
    sys.exit(0 if succeeded else 1)


def _parse(arguments: list[str]) -> tuple[ArgumentParser, Namespace]:
    try:
        return parse_args(arguments)
    except SystemExit as refusal:
        if "invalid choice: 'slurm'" not in str(refusal.__context__):
            raise
        sys.exit(
            "\nSlurm needs Snakemake's plug-in for it. Install that with:\n\n"
            f"  {sys.executable} -m pip install snakemake-executor-plugin-slurm"
        )


def _size(args: Namespace, cores: int) -> None:
    if args.executor not in (None, "local"):
        return
    if args.cores is None and args.jobs is None:
        args.cores = cores
    # Otherwise jobs would take up cores while they wait for a card.
    if visible_gpus() and "gpu" not in args.resources:
        args.resources["gpu"] = len(visible_gpus())


def _wants_snakemakes_output(args: Namespace) -> bool:
    asked = args.verbose or args.printshellcmds or args.logger or args.quiet is not None
    return bool(asked or args.dryrun or args.touch or args.debug)
