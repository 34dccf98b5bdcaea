"""Telling a cluster's login node, and the command that runs the check on a compute node."""

import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import torch

from roleprobe.engine.settings import Extraction
from roleprobe.workflow.config import read_yaml
from roleprobe.workflow.gpus import gpus_in_gres
from roleprobe.workflow.resources import Needs

PROFILE = Path("workflow/profiles/slurm/config.yaml")
# A model up to this size is still tried there.
MOST_POLITE_GB = 4


def is_login_node() -> bool:
    """Slurm is here, no job step is running, and there is no GPU."""
    in_a_job = "SLURMD_NODENAME" in os.environ
    return bool(shutil.which("sbatch")) and not in_a_job and not torch.cuda.is_available()


def on_a_node(needs: Needs, settings: Extraction, count: int, config_files: Sequence[Path]) -> str:
    gpus = needs.gpus(settings.gpu_memory_gb) if settings.gpus == "auto" else settings.gpus
    profile = read_yaml(PROFILE) if PROFILE.exists() else {}
    places = {
        **(profile.get("default-resources") or {}),
        **((profile.get("set-resources") or {}).get("extract") or {}),
    }
    # Snakemake reads a value as Python if it can, so profiles often quote theirs twice.
    places = {name: str(value).strip("'\"") for name, value in places.items() if value is not None}
    gres = _gres(places, gpus)
    options = {
        "partition": places.get("slurm_partition"),
        "account": places.get("slurm_account"),
        "qos": places.get("qos"),
        "constraint": places.get("constraint"),
        "nodes": 1,
        "gres": ",".join(gres),
        "cpus-per-task": 4,
        "mem": f"{needs.extraction_mb(any(map(gpus_in_gres, gres)))}M",
        "time": 60,
    }
    command = ["srun", *(f"--{name}={value}" for name, value in options.items() if value)]
    command += [sys.executable, "-m", "roleprobe", "check", f"--questions={count}"]
    return shlex.join([*command, *(["--configfile", *map(str, config_files)] * bool(config_files))])


def _gres(resources: dict[str, str], gpus: int) -> list[str]:
    """What an extraction job asks for under the profile: its own GPUs if it names any."""
    own = [resources["gres"]] if resources.get("gres") else []
    if resources.get("gpu", "").isdecimal():
        gpus = int(resources["gpu"])
    if not gpus or any(map(gpus_in_gres, own)):
        return own
    return [*own, ":".join(filter(None, ["gpu", resources.get("gpu_model"), str(gpus)]))]
