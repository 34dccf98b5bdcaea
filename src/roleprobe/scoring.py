"""`from roleprobe.scoring import Monitor` is the same as `roleprobe.Monitor`."""

from roleprobe.monitor.live.scoring import Monitor

__all__ = ["Monitor"]
