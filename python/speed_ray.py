"""Times Ray's stages from and to Parquet with a 2048-bit key, with the start of their actors but not of the cluster.

Ray asks the network for cloud metadata, so run this under scripts/without-network.
"""

import argparse
import contextlib
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import ray
from numpy.testing import assert_array_equal

import montgpu.ray
from montgpu import paillier

FEATURES = [f"bin{i}" for i in range(20)]
BINS = 32
FILES = 16


@contextlib.contextmanager
def timed(op: str, rows: int) -> Iterator[None]:
    """Prints a rate in Go's benchmark format."""
    start = time.perf_counter()
    yield
    print(f"BenchmarkRay/op={op}/count={rows} 1 {rows / (time.perf_counter() - start):.0f} rows/s", flush=True)


def time_stages(folder: Path, rows: int) -> None:
    """Encrypts a column with each key, and makes histograms of it."""
    random = np.random.default_rng(1)
    gradient = random.integers(-(2**20), 2**20, rows) / 2**20
    table = pa.table({"gradient": gradient} | {name: random.integers(0, BINS, rows, np.uint8) for name in FEATURES})
    (folder / "plain").mkdir()
    for i, part in enumerate(table.to_batches(-(-rows // FILES))):
        pq.write_table(pa.table(part), folder / "plain" / f"{i}.parquet")

    private = paillier.PrivateKey.generate(2048)
    for name, key in {"public": private.public_key, "private": private}.items():
        with timed(f"encrypt-{name}", rows):
            montgpu.ray.encrypt(ray.data.read_parquet(folder / "plain"), key, "gradient").write_parquet(folder / name)
    with timed("histograms", rows):
        encrypted = ray.data.read_parquet(folder / "private")
        sums = montgpu.ray.histogram(encrypted, private.public_key, "gradient", FEATURES, BINS)
    assert_array_equal(private.decrypt(sums[-1]), np.bincount(table[FEATURES[-1]], gradient, BINS))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000)
    arguments = parser.parse_args()
    ray.init(include_dashboard=False)
    with tempfile.TemporaryDirectory() as name:
        time_stages(Path(name), arguments.rows)
