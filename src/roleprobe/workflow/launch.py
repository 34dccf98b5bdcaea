"""Starts a job from this copy of roleprobe, in an environment that need not have it installed."""

import importlib.util
import json
import os
import socket
import sys


def hand_to_server(arguments: list[str]) -> None:
    """Ends this process with the job, if the run has a `job_server` and the job is a small one."""
    address = os.environ.get("ROLEPROBE_JOB_SERVER")
    if not address or "--gpus" in arguments or os.environ.get("OMP_NUM_THREADS") != "1":
        return
    with socket.socket(socket.AF_UNIX) as server:
        if server.connect_ex(address) == 0:
            server.sendall(json.dumps(arguments).encode() + b"\n")
            sys.exit(0 if server.recv(1) else 1)


if __name__ == "__main__":
    if sys.argv[1] != "--serve":
        hand_to_server(sys.argv[1:])
    # Putting the parent folder on the path instead could shadow the environment's own packages.
    location = __file__.removesuffix("workflow/launch.py") + "__init__.py"
    spec = importlib.util.spec_from_file_location("roleprobe", location)
    assert spec and spec.loader
    sys.modules["roleprobe"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["roleprobe"])
    if sys.argv[1] == "--serve":
        importlib.import_module("roleprobe.workflow.job_server").serve(int(sys.argv[2]))
    else:
        importlib.import_module("roleprobe.workflow.job").main(sys.argv[1:])
