"""When the router turns from walking to bitsets."""

from unittest import mock

import numpy as np

from silvics.tree.predict import router
from tests.tree.problems import grower_of, problem_of, table_of


def test_a_stream_of_batches_comes_to_use_bitsets_and_keeps_its_ends():
    random = np.random.default_rng(0)
    problem = problem_of(random.normal(size=(200, 3)), random.integers(2, size=200), max_depth=5)
    trees = grower_of(problem).grow_many(64, lambda random: random.poisson(1, 200), 0)
    rows, routes = table_of(problem).values, router.Router(trees)
    walked = routes.route(rows)
    with mock.patch.object(router, "pass_hot_nodes", wraps=router.pass_hot_nodes) as passing:
        for _ in range(12):
            assert np.array_equal(routes.route(rows), walked)
    assert 1 < passing.call_count < 12
