"""The process's one engine."""

import ctypes
import dataclasses
import threading
from collections.abc import Sequence
from typing import Literal

import numpy as np

from montgpu import _header, _library

_opening = threading.Lock()
_engine: _library.Handle | None = None


def configure(
    backend: Literal["auto", "cuda", "cpu"] = "auto", *, devices: Sequence[int] = (), memory_limit: int = 0
) -> None:
    """Opens the engine with other settings than the default ones. Call it before anything else of montgpu.

    Args:
        backend: "auto" uses a GPU where there is one and it is faster. "cuda" insists on one.
        devices: The indices of the GPUs to use. None of them means all.
        memory_limit: The most bytes to take of each GPU. Zero means half of what is free, up to 8 GiB.
    """
    if backend.upper() not in _header.Backend.__members__:
        raise ValueError(f'the backend is "auto", "cuda" or "cpu", and not {backend!r}')
    indices = np.array([_header.int64(device).value for device in devices], np.int64)
    config = _header.Config(_header.Backend[backend.upper()], indices.ctypes.data, indices.size)
    config.memory = indices
    config.memory_limit = _header.int64(memory_limit)
    if not _open(config):
        raise RuntimeError("the engine is open already; call montgpu.configure once, before anything else of montgpu")


def set_threads(count: int) -> None:
    """Sets how many cores the engine may use at once. At first that is all of them."""
    _library.call("set_threads", _header.int64(count), brief=True)


def engine() -> _library.Handle:
    """Returns the engine, which is opened on first use."""
    _open(_header.Config())
    assert _engine is not None
    return _engine


def insist_on(backend: _header.Backend) -> None:
    """Gives the process a new engine, whatever has run in it before. Keys that are open keep their old one."""
    global _engine
    _engine = _library.create("engine_open", _header.Config(backend))


def _open(config: _header.Config) -> bool:
    """Opens the engine, and reports False if it is open already."""
    global _engine
    _library.load()  # in a forked child this raises, where the lock might be held for ever
    with _opening:
        if _engine is not None:
            return False
        _engine = _library.create("engine_open", config)
        return True


@dataclasses.dataclass(frozen=True)
class Stats:
    """What the engine has done since it was opened, and what it holds."""

    gpu_items: int  # results computed on a GPU
    cpu_items: int  # and on the CPU
    fallbacks: int  # times that work went to the CPU because a GPU failed
    device_bytes: int  # GPU memory held now
    handles: int  # keys, arrays and other objects that are alive
    threads: int  # cores that it may use at once
    in_use: tuple[int, ...] = ()  # the indices of the GPUs that it uses
    lost: tuple[int, ...] = ()  # and of those that are unusable until the process restarts


def stats() -> Stats:
    """Returns the engine's counters, which show whether a GPU is used."""
    counters = _header.Stats()
    devices = _header.Devices()
    _library.call("engine_stats", engine(), ctypes.byref(counters), brief=True)
    _library.call("engine_devices", engine(), ctypes.byref(devices), brief=True)
    counts = {field[0]: getattr(counters, field[0]) for field in counters._fields_}
    return Stats(**counts, in_use=_indices(devices.in_use), lost=_indices(devices.lost))


def _indices(bits: int) -> tuple[int, ...]:
    return tuple(i for i in range(bits.bit_length()) if bits >> i & 1)


_OPERATIONS = {
    "powmod": _header.Operation.MODEXP,
    "mulmod": _header.Operation.MODMUL,
    "powmod_sec": _header.Operation.MODEXP_SECRET,
}


@dataclasses.dataclass(frozen=True)
class Shape:
    """A batch of `count` items for the function of that name, with odd moduli of about one length."""

    operation: Literal["powmod", "mulmod", "powmod_sec"]
    count: int
    modulus_bits: int
    exponent_bits: int | None = None  # by default the modulus's
    one_modulus: bool = False

    def _to_c(self) -> _header.Shape:
        if self.operation not in _OPERATIONS:
            raise ValueError(f"the operation is one of {list(_OPERATIONS)}, and not {self.operation!r}")
        exponent_bits = self.modulus_bits if self.exponent_bits is None else self.exponent_bits
        fields = _OPERATIONS[self.operation], self.count, self.modulus_bits, exponent_bits, self.one_modulus
        return _header.Shape(*map(_header.int64, fields))


def warm(*shapes: Shape) -> None:
    """Waits for the kernels that such batches would use, and for those that earlier calls would have gained by.

    So a trial encryption and decryption, and then this with no shapes, readies Paillier.
    """
    given = (_header.Shape * len(shapes))(*(shape._to_c() for shape in shapes))
    _library.call("engine_warm", engine(), given, len(shapes))
