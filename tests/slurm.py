"""A one-node Slurm on the loopback, with a stand-in GPU. Needs root and Debian's packages."""

import os
import re
import shutil
import socket
import stat
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

# Snakemake's plugin clears SLURM_CONF, so the config has to lie in Slurm's own folder.
SLURM_FOLDER = Path("/etc/slurm")
CONFIG = """ClusterName=roleprobe-test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={state}/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge=86400
KillWait=2
GresTypes=gpu
StateSaveLocation={state}/saved
SlurmdSpoolDir={state}/spool
SlurmctldPidFile={state}/slurmctld.pid
SlurmdPidFile={state}/slurmd.pid
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=12000 Gres=gpu:1
PartitionName=cpu Nodes={host} Default=YES State=UP
PartitionName=gpu Nodes={host} State=UP
"""


class Cluster(ExitStack):
    def __enter__(self):
        running = subprocess.run(["pgrep", "-x", "slurmctld|slurmd"], capture_output=True).stdout
        if running or os.environ.get("SLURM_CONF") or any(SLURM_FOLDER.glob("[sg][lr]*.conf")):
            raise RuntimeError("This machine has a Slurm of its own. The test will not touch it.")
        try:
            self._start()
        except BaseException:
            self.close()
            raise
        return self

    def command(self, *words):
        return subprocess.run(words, capture_output=True, text=True, timeout=60).stdout

    def jobs(self):
        """As the scheduler saw them, in the order of submission."""
        lines = self.command("scontrol", "--oneliner", "show", "job").splitlines()
        found = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines if "JobId" in line]
        return sorted(found, key=lambda job: int(job["JobId"]))

    def wait_until(self, condition, seconds=300):
        deadline = time.monotonic() + seconds
        while not condition():
            logs = "".join(path.read_text()[-2000:] for path in self._state.glob("*.out"))
            assert time.monotonic() < deadline, logs
            time.sleep(0.1)

    def _start(self):
        self._state = state = Path(tempfile.mkdtemp(prefix="slurm-"))
        self.callback(shutil.rmtree, state)
        state.chmod(0o755)
        os.mknod(state / "gpu0", 0o666 | stat.S_IFCHR, os.makedev(1, 3))
        with (
            socket.create_server(("127.0.0.1", 0)) as a,
            socket.create_server(("127.0.0.1", 0)) as b,
        ):
            ports = a.getsockname()[1], b.getsockname()[1]
        host = socket.gethostname().split(".")[0]
        for name, text in (
            ("slurm.conf", CONFIG.format(host=host, state=state, ports=ports)),
            ("gres.conf", f"Name=gpu File={state}/gpu0\n"),
        ):
            (SLURM_FOLDER / name).write_text(text)
            self.callback((SLURM_FOLDER / name).unlink)
        subprocess.run(["mungekey", "--create", f"--keyfile={state}/munge.key"], check=True)
        files = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
        self._daemon(
            "munged",
            "--foreground",
            "--force",
            *(f"--{k}={state}/munge.{v}" for k, v in files.items()),
        )
        self.wait_until((state / "munge.socket").exists, 30)
        self._daemon("slurmctld", "-D", "-i")
        self._daemon("slurmd", "-D")
        self.wait_until(lambda: "idle\n" in self.command("sinfo", "-h", "-o", "%t"), 60)
        self.callback(self._cancel_jobs)

    def _daemon(self, *words):
        output = self.enter_context((self._state / f"{words[0]}.out").open("w"))
        process = subprocess.Popen(words, stdout=output, stderr=output)
        self.callback(process.wait, 30)
        self.callback(process.terminate)

    def _cancel_jobs(self):
        if left := self.command("squeue", "-h", "-o", "%i").split():
            self.command("scancel", *left)
        self.wait_until(lambda: not self.command("squeue", "-h").strip(), 60)
