"""How a function of tables becomes a stage of Ray Data: its actors, and what they are given."""

from collections.abc import Callable, Iterator, Mapping

import pyarrow as pa
import ray
from ray.data import ActorPoolStrategy, Dataset

from montgpu import _engine
from montgpu._header import Backend

Options = Mapping[str, object] | None

# A stage makes tables of a batch of rows. Several threads may run it at once.
Stage = Callable[[pa.Table], Iterator[pa.Table]]

# Rows in a batch. A GPU needs many, and so does a sum, since each batch sends a whole result back.
LARGE_BATCH = 2**16
_SMALL_BATCH = 2**11

# Batches in a GPU's actor at once, so that it computes one while others are fetched and stored.
_BATCHES_AT_ONCE = 4


class MontgpuActor:
    """Runs a stage on an engine of its own."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        # Ray may show an actor GPUs that it has given to others.
        resources = ray.get_runtime_context().get_assigned_resources()
        if resources.get("GPU"):
            _engine.insist_on(Backend.CUDA)
        else:
            _engine.insist_on(Backend.CPU)
            _engine.set_threads(max(1, int(resources.get("CPU", 1))))

    def __call__(self, table: pa.Table) -> Iterator[pa.Table]:
        """Yields the stage's results for a batch."""
        yield from self._stage(table)


def add_stage(dataset: Dataset, stage: Stage, options: Options) -> Dataset:
    """Returns the dataset of a stage's results."""
    if _competes(dataset):
        dataset = dataset.materialize()
    settings = {**default_options(ray.cluster_resources()), **(options or {})}
    return dataset.map_batches(MontgpuActor, fn_constructor_args=[stage], batch_format="pyarrow", **settings)


def _competes(dataset: Dataset) -> bool:
    """Reports whether a step that has yet to run wants what our actors would hold while they wait for it."""
    # Ray has no public way to read what a step asks for.
    for step in dataset._logical_plan.dag.post_order_iter():
        wants_gpu = getattr(step, "ray_remote_args", {}).get("num_gpus")
        may_want_gpu = getattr(step, "ray_remote_args_fn", None) is not None
        if wants_gpu or may_want_gpu or MontgpuActor.__name__ in step.name:
            return True
    return False


def default_options(cluster: Mapping[str, float]) -> dict[str, object]:
    """Returns the arguments of `map_batches` for a cluster with these resources."""
    gpus = int(cluster.get("GPU", 0))
    if gpus:
        pool = ActorPoolStrategy(size=gpus, enable_true_multi_threading=True)
        return {"num_gpus": 1, "batch_size": LARGE_BATCH, "compute": pool, "max_concurrency": _BATCHES_AT_ONCE}
    # This pool grows as far as Ray can spare CPUs from reading and writing.
    return {"num_cpus": 1, "batch_size": _SMALL_BATCH, "compute": ActorPoolStrategy(min_size=1)}
