"""Threads, signals, processes and memory."""

import doctest
import gc
import multiprocessing
import operator
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import montgpu
from montgpu import paillier

# Seconds after which a test gives up on what would otherwise hang.
TIMEOUT = 120


def run(script, **variables):
    """Returns what a script prints in a new interpreter."""
    environment = {**os.environ, **variables}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, timeout=TIMEOUT
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("module", [montgpu, paillier])
def test_the_examples_in_docstrings(module):
    result = doctest.testmod(module)
    assert result.attempted > 0
    assert result.failed == 0


def test_threads_share_keys_and_arrays(public, private):
    c = public.encrypt([1, 2, 3])

    def work(i):
        return int(private.decrypt((c * i + public.encrypt(i)).sum()))

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(32))) == [9 * i for i in range(32)]


def test_ctrl_c_ends_a_call_and_its_work():
    # This would take hours. The timer's thread can run only if the call has released the GIL.
    huge = 2**32_000 - 1
    timer = threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        montgpu.powmod(range(2, 2000), huge**4, huge)
    signal.signal(signal.SIGINT, previous)
    # The main thread's calls run one after another, so this one shows that the work has ended.
    assert montgpu.powmod(4, 13, 497) == [445]


def test_what_is_dropped_is_freed_at_once(private):
    gc.collect()
    before = montgpu.stats().handles
    gc.disable()
    try:
        c = paillier.PrivateKey(private.p, private.q).public_key.encrypt(np.ones((2, 2)))
        assert montgpu.stats().handles == before + 1
        (np.ones(2) @ c - c).cumsum(0).to_bytes()
        with pytest.raises(ValueError, match="NaN"):
            c.public_key.encrypt(np.nan)
        del c
        assert montgpu.stats().handles == before
    finally:
        gc.enable()


SHORT_OF_MEMORY = """
import resource, numpy as np, montgpu
montgpu.configure("cpu")
private = montgpu.paillier.PrivateKey.generate(1024)
one = private.encrypt([1])

def of_mib(size):
    return one[np.zeros((size << 20) // 256, int)]

def leave_mib(size):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (size << 20),) * 2)
"""


def test_a_want_of_memory_is_a_memory_error():
    script = """
c = of_mib(300)
small = np.full(2**23, -1, np.int8)
leave_mib(250)
for name, work in {
    "bincount": lambda: one.bincount([10**8]),
    "index": lambda: of_mib(300),
    "multiply": lambda: c * 3,
    "to_bytes": lambda: c.to_bytes(keep_randomness=True),
    "signed batch": lambda: montgpu.mulmod(small, 2, 7),
    "primes": lambda: montgpu.is_prime(small[: 2**22]),
}.items():
    try:
        work()
    except MemoryError:
        continue
    print(name, "had room")
print(private.decrypt(c[:1]))
"""
    assert run(SHORT_OF_MEMORY + script) == "[1]\n"


def test_a_dropped_arrays_memory_serves_the_next():
    script = "leave_mib(600)\nprint(sum(of_mib(300).ndim for _ in range(3)))"
    assert run(SHORT_OF_MEMORY + script, GOMAXPROCS="16") == "3\n"  # each thread takes address space too


def test_little_address_space_means_fewer_threads():
    script = """
import resource, montgpu
montgpu.version()
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**30,) * 2)
montgpu.configure("cpu")
print(montgpu.powmod(range(5000), 13, 497)[4], montgpu.stats().threads < 16)
"""
    assert run(script, GOMAXPROCS="16") == "445 True\n"


def test_an_array_outlives_the_object_of_its_key():
    private = paillier.PrivateKey.generate(bits=1024)
    text = private.to_jwk()
    c = private.public_key.encrypt([4])
    del private
    gc.collect()
    assert paillier.PrivateKey.from_jwk(text).decrypt(c + c) == 8


def test_keys_and_arrays_cross_to_spawned_processes(public, private):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        c = pool.apply_async(public.encrypt, [[1.5, 2.0]]).get(TIMEOUT)
        doubled = pool.apply_async(operator.add, [c, c]).get(TIMEOUT)
    assert private.decrypt(doubled).tolist() == [3, 4]


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_forked_child_is_told_to_use_spawn(public):
    c = public.encrypt([1])
    tasks = [(montgpu.powmod, [2, 3, 5]), (public.encrypt, [1]), (operator.neg, [c])]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for task in tasks:
            with pytest.raises(montgpu.ForkError, match="spawn"):
                pool.apply_async(*task).get(TIMEOUT)


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_forked_child_may_drop_what_it_inherits(public):
    arrays = [public.encrypt([1])]
    child = multiprocessing.get_context("fork").Process(target=arrays.clear, daemon=True)
    child.start()
    child.join(TIMEOUT)
    assert child.exitcode == 0


def test_a_process_may_fork_until_its_first_call():
    script = """
import multiprocessing, montgpu
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(montgpu.powmod, [4, 13, 497]))
"""
    assert run(script) == "[445]\n"


def test_the_engine_is_configured_before_its_first_call():
    script = """
import atexit, montgpu
try:
    montgpu.configure("cuda", devices=[4096])
except montgpu.DeviceError as error:
    print(error.status.name)
montgpu.configure("cpu")
montgpu.set_threads(1)
kept = montgpu.paillier.PrivateKey.generate(1024).public_key.encrypt(1)
atexit.register(lambda: print(montgpu.powmod(4, 13, 497), montgpu.stats().gpu_items, montgpu.stats().threads))
"""
    assert run(script) == "NO_GPU\n[445] 0 1\n"
    montgpu.stats()
    with pytest.raises(RuntimeError, match="open already"):
        montgpu.configure("cpu")
    with pytest.raises(ValueError, match="not 'gpu'"):
        montgpu.configure("gpu")
    with pytest.raises(ValueError, match="0 threads"):
        montgpu.set_threads(0)


def test_a_warm_engine_runs_its_first_batch_on_its_gpu():
    script = """
import montgpu
montgpu.warm()
montgpu.warm(montgpu.Shape("powmod", 20_000, 1024, one_modulus=True), montgpu.Shape("powmod_sec", 1, 256, 64))
before = montgpu.stats()
if before.in_use:
    montgpu.powmod(3, [2**1023 + i for i in range(20_000)], 2**1024 - 105)
print(montgpu.stats().cpu_items - before.cpu_items, before.lost)
"""
    assert run(script) == "0 ()\n"
    with pytest.raises(ValueError, match="not 'gcd'"):
        montgpu.warm(montgpu.Shape("gcd", 1, 64))
    with pytest.raises(montgpu.InvalidError):
        montgpu.warm(montgpu.Shape("powmod", 1, -64))
