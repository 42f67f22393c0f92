"""SecureBoost: two parties train boosted trees on rows that they share, and neither shows its columns.

The guest has the labels, some features and the private key. The host has other features of the same rows.
Each runs in a process of its own, and all that passes between them is bytes.

    python examples/secureboost.py

The host sees which rows share a node, and no gradient. The guest sees the sums in the host's bins, and how the
chosen splits divide the rows. Both are trusted to follow the protocol, and a real channel must be authenticated.
"""

import io
import multiprocessing
from multiprocessing.connection import Connection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from montgpu import paillier

BINS = 16
DEPTH = 3
LEARNING_RATE = 0.5
REGULARISATION = 1.0
# Gradients are rounded to multiples of 16^-8, or 2^-32.
EXPONENT = -8

Floats = NDArray[np.float64]
Integers = NDArray[np.integer]


class Tree(NamedTuple):
    """A full tree. A row goes right if its bin is above the split's. The host's features follow the guest's."""

    splits: list[Integers]  # for each level, a (feature, bin) for each node
    leaves: Floats


def send(channel: Connection, array: NDArray[np.generic]) -> None:
    """Sends a plain array."""
    buffer = io.BytesIO()
    np.save(buffer, array)
    channel.send_bytes(buffer.getvalue())


def receive(channel: Connection) -> Integers:
    """Receives a plain array. np.load refuses pickles, which could run the other party's code."""
    array: Integers = np.load(io.BytesIO(channel.recv_bytes()))
    return array


def goes_right(bins: Integers, node_of_row: Integers, splits: Integers) -> NDArray[np.bool_]:
    """Applies one party's splits. The feature -1 marks the other party's nodes, whose rows get False."""
    feature, threshold = splits[node_of_row].T
    return (feature >= 0) & (bins[np.arange(len(bins)), feature] > threshold)


def host(channel: Connection, bins: Integers, trees: int) -> None:
    """Sums the guest's encrypted gradients in the bins of its own features."""
    public = paillier.PublicKey.from_jwk(channel.recv_bytes())
    for _ in range(trees):
        gradients = public.from_bytes(channel.recv_bytes())
        for level in range(DEPTH):
            node_of_row = receive(channel)
            histograms = gradients.bincount(bins, BINS, groups=node_of_row, group_count=2**level)
            channel.send_bytes(histograms.compress().to_bytes())
            send(channel, goes_right(bins, node_of_row, receive(channel)))


def guest(
    channel: Connection, private: paillier.PrivateKey, bins: Integers, labels: Integers, trees: int
) -> list[Tree]:
    """Trains for the logistic loss."""
    channel.send_bytes(private.public_key.to_jwk().encode())
    scores = np.zeros(len(labels))
    model = []
    for _ in range(trees):
        p = 1 / (1 + np.exp(-scores))
        # Rounding here too makes both parties' histograms exact sums of the same numbers.
        gradients = np.round(np.column_stack([p - labels, p * (1 - p)]) / 16.0**EXPONENT) * 16.0**EXPONENT
        channel.send_bytes(private.encrypt(gradients, exponent=EXPONENT, bits=0, pack=True).to_bytes())
        tree, leaf_of_row = grow(channel, private, bins, gradients)
        scores += tree.leaves[leaf_of_row]
        model.append(tree)
    return model


def grow(channel: Connection, private: paillier.PrivateKey, bins: Integers, gradients: Floats) -> tuple[Tree, Integers]:
    """Returns the guest's next tree, a level at a time, and each row's leaf."""
    own_features = bins.shape[1]
    node_of_row = np.zeros(len(bins), np.int32)
    levels = []
    for level in range(DEPTH):
        nodes = 2**level
        send(channel, node_of_row)
        own = [
            sum_by(node_of_row * BINS + column, gradients, nodes * BINS).reshape(nodes, BINS, 2) for column in bins.T
        ]
        hosts = private.decrypt(private.public_key.from_bytes(channel.recv_bytes()))
        splits = best_splits(np.concatenate([np.stack(own, axis=1), hosts], axis=1))

        is_hosts = splits[:, :1] >= own_features
        send(channel, np.where(is_hosts, splits - [own_features, 0], -1))
        right = goes_right(bins, node_of_row, np.where(is_hosts, -1, splits)) | receive(channel)
        node_of_row = 2 * node_of_row + right
        levels.append(splits)
    g, h = sum_by(node_of_row, gradients, 2**DEPTH).T
    return Tree(levels, -LEARNING_RATE * g / (h + REGULARISATION)), node_of_row


def sum_by(groups: Integers, gradients: Floats, count: int) -> Floats:
    """Returns each group's sum of (gradient, hessian)."""
    return np.column_stack([np.bincount(groups, column, count) for column in gradients.T])


def best_splits(histograms: Floats) -> Integers:
    """Returns the (feature, bin) with the most gain in each node, given sums of shape (nodes, features, bins, 2)."""
    left = histograms.cumsum(axis=2)
    right = left[:, :, -1:] - left
    gain = left[..., 0] ** 2 / (left[..., 1] + REGULARISATION) + right[..., 0] ** 2 / (right[..., 1] + REGULARISATION)
    return np.column_stack(np.divmod(gain.reshape(len(gain), -1).argmax(axis=1), BINS))


def train(
    private: paillier.PrivateKey, guest_bins: Integers, labels: Integers, host_bins: Integers, trees: int
) -> list[Tree]:
    """Runs the host in a new process, and the guest in this one."""
    context = multiprocessing.get_context("spawn")
    guests_end, hosts_end = context.Pipe()
    process = context.Process(target=host, args=(hosts_end, host_bins, trees))
    with guests_end:
        with hosts_end:  # closed here, so that the guest notices if the host dies
            process.start()
        model = guest(guests_end, private, guest_bins, labels, trees)
    process.join()
    return model


def make_rows(count: int) -> tuple[Integers, Integers, Integers]:
    """Returns made-up rows: the guest's bins, the labels, and the host's bins. The labels depend on both."""
    random = np.random.default_rng(1)
    bins = random.integers(0, BINS, (count, 5), np.uint8)
    labels = (1.0 * bins[:, 0] + 2.0 * bins[:, 3] - bins[:, 4] + random.normal(0, 3, count) > BINS).astype(np.int8)
    return bins[:, :2], labels, bins[:, 2:]


if __name__ == "__main__":
    for number, tree in enumerate(train(paillier.PrivateKey.generate(2048), *make_rows(2_000), trees=3)):
        print(f"tree {number} splits at (feature, bin):", *(level.tolist() for level in tree.splits))
