"""Batches of big-number modular arithmetic, on NVIDIA GPUs or on all the cores of the CPU.

>>> import montgpu
>>> montgpu.powmod([2, 3, 4], 13, 497)
[240, 444, 445]

`montgpu.paillier` encrypts NumPy arrays, and `montgpu.ray` spreads both over many machines.
Any thread may call at any time. Calls release the GIL, and end on Ctrl-C.
"""

import importlib.metadata

from montgpu import paillier
from montgpu._arithmetic import gcd, invert, is_prime, jacobi, mulmod, powmod, powmod_sec
from montgpu._engine import Shape, Stats, configure, set_threads, stats, warm
from montgpu._errors import DeviceError, Error, ForkError, InvalidError, OutOfMemoryError, RangeError, Status
from montgpu._library import version

__all__ = [
    "DeviceError",
    "Error",
    "ForkError",
    "InvalidError",
    "OutOfMemoryError",
    "RangeError",
    "Shape",
    "Stats",
    "Status",
    "configure",
    "gcd",
    "invert",
    "is_prime",
    "jacobi",
    "mulmod",
    "paillier",
    "powmod",
    "powmod_sec",
    "set_threads",
    "stats",
    "version",
    "warm",
]


def __getattr__(name: str) -> str:
    if name != "__version__":
        raise AttributeError(f"module 'montgpu' has no attribute {name!r}")
    # Tools ask every module for this. If that loaded the library, the process could no longer fork.
    try:
        return importlib.metadata.version("montgpu")
    except importlib.metadata.PackageNotFoundError:
        return version().split()[0]
