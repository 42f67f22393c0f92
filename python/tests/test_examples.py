"""The programs in examples/."""

import importlib
import itertools
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal


def grow_in_the_clear(example, bins, g, h):
    """Returns each level's splits and each row's leaf, by trying every split on the rows themselves."""

    def score(rows):
        return g[rows].sum() ** 2 / (h[rows].sum() + example.REGULARISATION)

    def best_split(rows):
        def gain(split):
            right = bins[:, split[0]] > split[1]
            return score(rows & ~right) + score(rows & right)

        return list(max(itertools.product(range(bins.shape[1]), range(example.BINS)), key=gain))

    node = np.zeros(len(bins), int)
    levels = []
    for level in range(example.DEPTH):
        splits = [best_split(node == i) for i in range(2**level)]
        node = np.array([2 * i + (row[splits[i][0]] > splits[i][1]) for i, row in zip(node, bins, strict=True)])
        levels.append(splits)
    return levels, node


def test_secureboosts_trees_are_those_of_plaintext_training(private, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    example = importlib.import_module("secureboost")
    guest_bins, labels, host_bins = example.make_rows(200)
    model = example.train(private, guest_bins, labels, host_bins, trees=2)

    assert len(model) == 2
    scores = np.zeros(len(labels))
    for tree in model:
        p = 1 / (1 + np.exp(-scores))
        g, h = np.round(np.array([p - labels, p * (1 - p)]) * 2**32) / 2**32
        levels, leaf = grow_in_the_clear(example, np.hstack([guest_bins, host_bins]), g, h)
        assert [level.tolist() for level in tree.splits] == levels
        weights = [-g[leaf == i].sum() / (h[leaf == i].sum() + example.REGULARISATION) for i in range(len(tree.leaves))]
        assert_array_equal(tree.leaves, example.LEARNING_RATE * np.array(weights))
        scores += tree.leaves[leaf]

    used = {int(feature) for tree in model for level in tree.splits for feature, _ in level}
    assert min(used) < guest_bins.shape[1] <= max(used), "both parties' features should matter"
