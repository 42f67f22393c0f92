"""Loads libmontgpu and calls it: handles, Ctrl-C, failures and fork."""

import ctypes
import functools
import math
import os
import threading
import types
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np

from montgpu import _header
from montgpu._errors import Error, ForkError, Index, Status, call_error, items_error

# Seconds between looks at signals, for one that went to another thread and so did not wake this one.
_SIGNAL_PERIOD = 0.05

# Given None, this makes bytes that are still to be filled.
_new_bytes = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_char_p, ctypes.c_ssize_t)(
    ("PyBytes_FromStringAndSize", ctypes.pythonapi)
)

_worker = ThreadPoolExecutor(1, "montgpu")
_loaded_by: int | None = None  # the id of a process


def load() -> ctypes.CDLL:
    """Returns the library. It is loaded on first use, so a process may fork until then."""
    global _loaded_by
    _loaded_by = _loaded_by or os.getpid()
    if _loaded_by != os.getpid():
        raise ForkError(
            "montgpu cannot run in a process that was forked after its parent had used it; "
            'start processes with spawn, as in multiprocessing.get_context("spawn")'
        )
    return _open()


@functools.cache
def _open() -> ctypes.CDLL:
    library = ctypes.CDLL(str(Path(__file__).with_name("libmontgpu.so")))
    library.montgpu_call_open.restype = ctypes.c_uint64
    library.montgpu_message.restype = ctypes.c_char_p
    library.montgpu_version.restype = ctypes.c_char_p
    library.montgpu_failures.restype = ctypes.c_size_t
    return library


def version() -> str:
    """Returns the release and the commit, such as "0.2.0 (commit a98d204)"."""
    text: bytes = load().montgpu_version()
    return text.decode()


class Handle(ctypes.c_uint64):
    """An object of the library, which is closed when this is dropped. It keeps its owner open until then."""

    def __init__(self, owner: "Handle | None" = None) -> None:
        self.owner = owner
        # These are kept here, since a module's names may be gone when the interpreter ends.
        self._close = load().montgpu_close
        self._getpid = os.getpid
        self._pid = os.getpid()

    def __del__(self) -> None:
        if self.value and self._getpid() == self._pid:
            self._close(self)


def call(name: str, *arguments: object, shape: tuple[int, ...] = (), brief: bool = False) -> None:
    """Calls montgpu_<name>, and raises its failure.

    Args:
        name: The function's name, without its prefix.
        arguments: Those after the montgpu_call. An int goes as 64 bits, and a NumPy array as its address.
        shape: Gives failed items an index for each axis.
        brief: Says that the function ends at once, and needs no Ctrl-C.
    """
    library = load()
    state = Handle()
    state.value = library.montgpu_call_open()
    function = functools.partial(getattr(library, f"montgpu_{name}"), state, *map(_to_c, arguments))
    if brief or not _gets_signals():
        status = function()
    else:
        status = _interruptibly(function, cancel=lambda: library.montgpu_cancel(state))
    if status == Status.ITEMS_FAILED:
        raise _failed_items(state, shape)
    if status != Status.OK:
        raise call_error(Status(status), library.montgpu_message(state).decode(errors="replace"))


def _to_c(argument: object) -> object:
    if isinstance(argument, int):
        return _header.int64(argument)
    if isinstance(argument, np.ndarray):
        return argument.ctypes
    return argument


def _gets_signals() -> bool:
    """Reports whether this is the main thread, unless the interpreter is ending and has stopped the worker."""
    main = threading.main_thread()
    return threading.current_thread() is main and main.is_alive()


def _interruptibly(function: Callable[[], int], cancel: Callable[[], object]) -> int:
    """Runs a function on another thread, since the main one handles signals only while it is in Python.

    That thread holds the arguments, so their memory outlasts the work, however often this one is interrupted.
    It lets go of them before it reports, so that what the caller then drops is freed at once.
    """
    pending = [function]
    try:
        status = _worker.submit(lambda: pending.pop()())
        while not status.done():
            wait([status], _SIGNAL_PERIOD)
    except BaseException:
        cancel()
        raise
    return status.result()


def _failed_items(state: Handle, shape: tuple[int, ...]) -> Error:
    pointer = ctypes.POINTER(_header.Failure)()
    count = load().montgpu_failures(state, ctypes.byref(pointer))
    failures = pointer[:count]
    flat = [failure.index for failure in failures]
    indices: list[Index] = flat
    if len(shape) > 1 and flat[-1] < math.prod(shape):
        indices = list(zip(*(axis.tolist() for axis in np.unravel_index(flat, shape)), strict=True))
    decode = functools.cache(bytes.decode)
    messages = (decode(failure.message) for failure in failures)
    return items_error(Status(failures[0].status), dict(zip(indices, messages, strict=True)))


def create(name: str, *arguments: object, owner: Handle | None = None, shape: tuple[int, ...] = ()) -> Handle:
    """Calls a function that makes an object."""
    handle = Handle(owner)
    call(name, *arguments, ctypes.byref(handle), shape=shape)
    return handle


def fetch(name: str, *arguments: object) -> bytes:
    """Calls a function that returns bytes."""
    handle = create(name, *arguments)
    _, size = _view(handle)
    # Python would copy them on one core, which takes half as long as encrypting them on a GPU.
    data: bytes = _new_bytes(None, size)
    call("copy", handle, data, size, brief=True)
    return data


def borrow(name: str, *arguments: object) -> _header.Array:
    """Is `fetch` with no copy. The library keeps the bytes until the read-only array and its views are dropped."""
    handle = create(name, *arguments)
    address, size = _view(handle)
    if not size:
        return np.frombuffer(b"", np.uint8)
    interface = {"version": 3, "typestr": "|u1", "shape": (size,), "data": (address, True)}
    return np.asarray(types.SimpleNamespace(handle=handle, __array_interface__=interface))


def _view(handle: Handle) -> tuple[int | None, int]:
    data = ctypes.c_void_p()
    size = ctypes.c_size_t()
    call("view", handle, ctypes.byref(data), ctypes.byref(size), brief=True)
    return data.value, size.value
