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
from montgpu import _arrow, _engine, _stages

ROWS = 600
BLOCKS = 6
SMALL_BATCHES = {"batch_size": ROWS // BLOCKS}
ONE_ACTOR = {"compute": ActorPoolStrategy(size=1)}
ON_CPUS = _stages.default_options({"CPU": 4}) | {"num_gpus": 0}


@pytest.fixture(scope="module", autouse=True)
def cluster():
    """Each node claims a GPU, which makes Ray place actors as it would. Their engines use the CPU all the same."""

    def note_the_backend():
        insist_on = _engine.insist_on

        def note(backend):
            os.environ["WANTED_BACKEND"] = backend.name
            insist_on(type(backend).CPU)

        _engine.insist_on = note

    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    cluster = Cluster()
    for _ in range(2):
        cluster.add_node(num_cpus=2, num_gpus=1, object_store_memory=2**27, include_dashboard=False)
    ray.init(address=cluster.address, runtime_env={"worker_process_setup_hook": note_the_backend})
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

    options = {**SMALL_BATCHES, "max_concurrency": 1}
    got = montgpu.ray.histogram(encrypted, FatalKey(public.n), "gradient", ["age", "income"], 5, options=options)
    assert (tmp_path / "killed").exists()
    assert len(list(tmp_path.glob("node-*"))) == 2

    bins = np.ma.masked_less(np.column_stack([table["age"], table["income"].fill_null(-1)]), 0)
    want = public.encrypt(table["gradient"]).bincount(bins, 5)
    assert_array_equal(private.decrypt(got), private.decrypt(want), strict=True)


def test_stages_follow_each_other_though_each_takes_every_gpu(public, private):
    pairs = np.arange(12, dtype=np.int16).reshape(6, 2)
    dataset = ray.data.from_items([{"pair": pair, "bin": i % 2} for i, pair in enumerate(pairs)])
    got = montgpu.ray.histogram(montgpu.ray.encrypt(dataset, private, "pair", pack=True), public, "pair", "bin", 3)
    assert private.decrypt(got).tolist() == [[12, 15], [18, 21], [0, 0]]
    assert got.encoding.bound == 2**15 * 2**24  # which does not show that there were 6 rows
    # There was one batch, and still the empty bin does not leave as the number 1.
    assert got.to_bytes() != got.to_bytes()


def test_powmod_on_cpu_workers():
    m = 2**521 - 1
    bases = [pow(3, 40 * i, m) << 8 for i in range(12)]
    table = pa.table({"id": range(12), "x": [x.to_bytes((x.bit_length() + 7) // 8) for x in bases], "y": range(-6, 6)})
    got = collect(montgpu.ray.powmod(in_blocks(table), "x", "y", m, into="z", options=ON_CPUS))
    assert [int.from_bytes(z) for z in got["z"].to_pylist()] == [pow(x, i - 6, m) for i, x in enumerate(bases)]


@pytest.mark.parametrize(("options", "backend"), [(ON_CPUS, "CPU"), (None, "CUDA")])
def test_an_actor_keeps_to_what_it_was_given(options, backend):
    def stage(_):
        yield pa.table({"backend": [os.environ["WANTED_BACKEND"]], "threads": [montgpu.stats().threads]})

    (row,) = _stages.add_stage(ray.data.range(1), stage, options).take_all()
    assert row["backend"] == backend
    assert backend == "CUDA" or row["threads"] == 1


def test_a_stage_shares_the_cluster_with_tasks_that_want_half_a_gpu(public):
    def same(batch):
        return batch

    before = ray.data.range(4).map_batches(same, num_gpus=0.5, batch_size=2)
    assert montgpu.ray.encrypt(before, public, "id").map_batches(same, num_gpus=0.5, batch_size=2).count() == 4


def test_a_column_of_the_users_is_not_overwritten(public):
    dataset = ray.data.from_items([{"x": 1.0, "x_encoding": 0.3}])
    with pytest.raises(Exception, match="adds the column 'x_encoding'"):
        montgpu.ray.encrypt(dataset, public, "x", options=ONE_ACTOR).take_all()


def test_sums_of_unequal_shapes_are_not_broadcast(public):
    def block(features):
        return _arrow.put_encrypted(pa.table({"x": [features]}), "c", public.encrypt([1]))

    dataset = ray.data.from_arrow([block([1]), block([1, 2, 3])])
    with pytest.raises(ValueError, match="sums of shape"):
        montgpu.ray.matmul(dataset, public, "c", "x", options={**ONE_ACTOR, "batch_size": 1})


def test_a_failure_reaches_the_caller(encrypted, public):
    with pytest.raises(Exception, match="there is a bin 3, and the count of bins is 3"):
        montgpu.ray.histogram(encrypted, public, "gradient", "age", 3, options=ONE_ACTOR)


def test_a_sum_never_takes_the_private_key(encrypted, private):
    with pytest.raises(TypeError, match="takes a PublicKey"):
        montgpu.ray.histogram(encrypted, private, "gradient", "age", 4)
    assert list(vars(pickle.loads(pickle.dumps(private.public_key)))) == ["_n"]
