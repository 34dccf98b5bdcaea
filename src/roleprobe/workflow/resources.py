"""Rough needs of the jobs. A job that is submitted again asks for more."""

import math
from dataclasses import dataclass

from roleprobe.models.describe import Shape
from roleprobe.models.settings import Model
from roleprobe.prompts.settings import RoleSet

# Assumed where the model's config cannot be read yet: an 8-billion-parameter Llama.
USUAL_SHAPE = Shape(depth=32, width=4096, parameters=8 * 10**9)
TOKENS_A_QUESTION = 250
# Sustained FLOP/s, set low: a job that is given too little time costs more than one given too much.
GPU_SPEED, CPU_SPEED = 2e13, 5e10
DECODING_SLOWDOWN = 8
# What a forward pass needs beside the weights: a share of each card, and a fixed part.
USABLE_SHARE, RESERVED_GB = 0.9, 2
# Weights go to a GPU from mapped files, so the host never holds them all.
GPU_HOST_GB = 16


@dataclass(frozen=True)
class Needs:
    model: Model
    shape: Shape
    role_set: RoleSet
    questions: int

    @property
    def rows_a_question(self) -> int:
        return sum(2 if role.planted else 1 for role in self.role_set.roles)

    def weights_gb(self, on_gpu: bool) -> float:
        return self.shape.weights_gb(self.model, on_gpu)

    def gpus(self, memory_gb: float) -> int:
        # Cards are measured in GiB.
        room = max(memory_gb * USABLE_SHARE - RESERVED_GB, memory_gb / 2) * 2**30 / 1e9
        return math.ceil(self.weights_gb(True) / room)

    def extraction_mb(self, on_gpu: bool, attempt: int = 1) -> int:
        weights = self.weights_gb(on_gpu) * 1.1
        return round(1000 * (min(weights + 4, GPU_HOST_GB) if on_gpu else weights + 2)) * attempt

    def extraction_minutes(self, on_gpu: bool, parts: int, attempt: int) -> int:
        reasoning = sum(
            role.reasoning_tokens * (2 if role.planted else 1) for role in self.role_set.roles
        )
        slowdown = 1 if self.model.server else DECODING_SLOWDOWN
        tokens = self.questions / parts * (TOKENS_A_QUESTION + slowdown * reasoning)
        seconds = 2 * self.shape.parameters * tokens / (GPU_SPEED if on_gpu else CPU_SPEED)
        return math.ceil(15 + self.weights_gb(on_gpu) / 4 + seconds / 60) * attempt

    def layer_mb(self) -> float:
        """One layer's activations, of all roles."""
        return self.questions * self.rows_a_question * self.shape.width * 4 / 1e6

    def probe_mb(self, attempt: int) -> int:
        gram = min(3 * self.questions, self.shape.width) ** 2 * 4 / 1e6
        return round(600 + 5 * self.layer_mb() + 3 * gram + self.questions / 10) * attempt

    def probe_minutes(self, attempt: int) -> int:
        return math.ceil(10 + self.layer_mb() / 10) * attempt
