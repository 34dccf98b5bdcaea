"""The config keys of the monitor."""

from pydantic import Field

from roleprobe.settings import Settings


class Monitoring(Settings):
    false_alarm_rate: float = Field(
        default=0.1, gt=0, lt=1, description="The share of right answers that may be flagged."
    )
