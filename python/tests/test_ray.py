"""montgpu.ray on a real cluster of two nodes, on this machine.

Ray asks the network for cloud metadata whatever its settings, so these tests start it only where there is
nothing but loopback. scripts/without-network runs a command there.
"""

import os
import pickle
import signal
import socket
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

if [name for _, name in socket.if_nameindex()] != ["lo"]:
    pytest.skip("needs a network of only loopback: scripts/without-network python -m pytest", allow_module_level=True)
pytest.importorskip("ray.data")

import pyarrow as pa
import pyarrow.parquet as pq
import ray
from ray.cluster_utils import Cluster
from ray.data import ActorPoolStrategy

import montgpu
import montgpu.ray

ROWS = 600
BLOCKS = 6
SMALL_BATCHES = {"batch_size": ROWS // BLOCKS}
ON_CPUS = montgpu.ray._default_options({"CPU": 4}) | {"num_gpus": 0}


@pytest.fixture(scope="module", autouse=True)
def cluster():
    """Each node claims a GPU, which makes Ray place actors as it would. Their engines find none, and use the CPU."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    cluster = Cluster()
    for _ in range(2):
        cluster.add_node(num_cpus=2, num_gpus=1, object_store_memory=2**27, include_dashboard=False)
    ray.init(address=cluster.address)
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    context.target_max_block_size = 2**20  # or Ray would run one task at a time, to spare these small stores
    yield
    ray.shutdown()
    cluster.shutdown()


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(2)
    return pa.table(
        {
            "id": np.arange(ROWS),
            "gradient": rng.normal(size=ROWS),
            "age": rng.integers(0, 4, ROWS),
            "income": pa.array(rng.integers(0, 3, ROWS), mask=np.arange(ROWS) % 7 == 0),
            "weight": rng.normal(size=ROWS),
        }
    )


def in_blocks(table):
    size = len(table) // BLOCKS
    return ray.data.from_arrow([table.slice(start, size) for start in range(0, len(table), size)])


def collect(dataset):
    return pa.concat_tables(dataset.iter_batches(batch_format="pyarrow")).sort_by("id")


@pytest.fixture(scope="module")
def encrypted(table, public):
    return montgpu.ray.encrypt(in_blocks(table), public, "gradient", options=SMALL_BATCHES).materialize()


def test_ciphertexts_survive_a_shuffle_and_parquet(encrypted, table, private, tmp_path):
    pq.write_table(
        pa.concat_tables(encrypted.random_shuffle().iter_batches(batch_format="pyarrow")), tmp_path / "t.parquet"
    )
    stored = ray.data.read_parquet(tmp_path)
    assert stored.schema().base_schema.field("gradient").type == pa.binary()
    assert collect(montgpu.ray.decrypt(stored, private, "gradient")).equals(table)


def test_a_matrix_product_equals_one_machines(encrypted, table, public, private):
    got = montgpu.ray.matmul(encrypted, public, "gradient", ["weight", "age"], exponent=-8, options=SMALL_BATCHES)
    matrix = montgpu.paillier.Plain([table["weight"], table["age"]], exponent=-8)
    assert_array_equal(private.decrypt(got), private.decrypt(matrix @ public.encrypt(table["gradient"])), strict=True)


def test_a_histogram_equals_one_machines_though_a_worker_is_killed(encrypted, table, public, private, tmp_path):
    class FatalKey(montgpu.paillier.PublicKey):
        """Notes the node of each batch. A worker dies in its second batch, once both nodes are at work."""

        batches = 0

        def from_ciphertexts(self, ciphertexts, encoding):
            (tmp_path / f"node-{ray.get_runtime_context().get_node_id()}").touch()
            self.batches += 1
            if self.batches == 2 and not (tmp_path / "killed").exists():
                deadline = time.monotonic() + 60
                while len(list(tmp_path.glob("node-*"))) < 2 and time.monotonic() < deadline:
                    time.sleep(0.1)
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return super().from_ciphertexts(ciphertexts, encoding)

    got = montgpu.ray.histogram(encrypted, FatalKey(public.n), "gradient", ["age", "income"], 5, options=SMALL_BATCHES)
    assert (tmp_path / "killed").exists()
    assert len(list(tmp_path.glob("node-*"))) == 2

    bins = np.ma.masked_less(np.column_stack([table["age"], table["income"].fill_null(-1)]), 0)
    want = public.encrypt(table["gradient"]).bincount(bins, 5)
    assert got.encoding == want.encoding
    assert_array_equal(private.decrypt(got), private.decrypt(want), strict=True)


def test_stages_follow_each_other_though_each_takes_every_gpu(public, private):
    pairs = np.arange(12, dtype=np.int16).reshape(6, 2)
    dataset = ray.data.from_items([{"pair": pair, "bin": i % 2} for i, pair in enumerate(pairs)])
    got = montgpu.ray.histogram(montgpu.ray.encrypt(dataset, public, "pair", pack=True), public, "pair", "bin", 3)
    assert private.decrypt(got).tolist() == [[12, 15], [18, 21], [0, 0]]
    # There was one batch, and still the empty bin does not leave as the number 1.
    assert got.to_bytes() != got.to_bytes()


def test_powmod_on_cpu_workers():
    m = 2**521 - 1
    bases = [pow(3, 40 * i, m) << 8 for i in range(12)]
    table = pa.table({"id": range(12), "x": [x.to_bytes((x.bit_length() + 7) // 8) for x in bases], "y": range(-6, 6)})
    got = collect(montgpu.ray.powmod(in_blocks(table), "x", "y", m, into="z", options=ON_CPUS))
    assert [int.from_bytes(z) for z in got["z"].to_pylist()] == [pow(x, i - 6, m) for i, x in enumerate(bases)]


def test_a_cpu_worker_keeps_to_its_core():
    dataset = montgpu.ray._map(ray.data.range(1), lambda _: pa.table({"threads": [montgpu.stats().threads]}), ON_CPUS)
    assert dataset.take_all() == [{"threads": 1}]


def test_a_failure_reaches_the_caller(encrypted, public):
    with pytest.raises(Exception, match="there is a bin 3, and the count of bins is 3"):
        montgpu.ray.histogram(encrypted, public, "gradient", "age", 3, options={"compute": ActorPoolStrategy(size=1)})


def test_only_decryption_takes_the_private_key(encrypted, private):
    with pytest.raises(TypeError, match="takes a PublicKey"):
        montgpu.ray.encrypt(encrypted, private, "weight")
    with pytest.raises(TypeError, match="takes a PublicKey"):
        montgpu.ray.histogram(encrypted, private, "gradient", "age", 4)
    assert list(vars(pickle.loads(pickle.dumps(private.public_key)))) == ["_n"]
