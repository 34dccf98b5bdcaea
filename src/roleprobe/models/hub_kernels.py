"""Keeps transformers and bitsandbytes from fetching compiled kernels from the hub."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

from roleprobe.errors import UserError
from roleprobe.models.threads import shared

SWITCH = "USE_HUB_KERNELS"
# Quantisers and a config's `attn_implementation` call these whatever the switch says.
FETCHERS = ("kernels.get_kernel", "transformers.integrations.hub_kernels.get_kernel_hub")
# transformers 5.17 does not bring this package, and without it nothing can be fetched.
CAN_FETCH = find_spec("kernels") is not None


@contextmanager
def without_hub_kernels(name: str) -> Iterator[None]:
    with shared(SWITCH, partial(_refusing, name)):
        yield


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    def refuse(kernel: str, *_: Any, **__: Any) -> None:
        raise UserError(
            f"{name} needs the kernel {kernel}, which is code from the hub. If you trust it, set "
            "`hub_kernels: true` for this model; the job then needs the network."
        )

    before, os.environ[SWITCH] = os.environ.get(SWITCH), "NO"
    try:
        with ExitStack() as patches:
            for fetcher in FETCHERS if CAN_FETCH else ():
                # transformers lacks its own where the package is of a version that it refuses.
                patches.enter_context(patch(fetcher, refuse, create=True))
            yield
    finally:
        if before is None:
            del os.environ[SWITCH]
        else:
            os.environ[SWITCH] = before
