from itertools import permutations

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import hopfield_analog as ha

RANDOM = np.random.default_rng(0)
LAYOUTS = {
    "three": RANDOM.random((3, 2)),
    "four": RANDOM.random((4, 2)),
    "eight": RANDOM.random((8, 2)),
    "tiny unit": RANDOM.random((7, 2)) * 1e-9,
    "on a line": np.column_stack([np.arange(7.0), np.zeros(7)]),
    "in pairs": np.repeat(RANDOM.random((4, 2)), 2, axis=0),
    "in one place": np.ones((5, 2)),
}


def salesman(**keys):
    return ha.load({"network": {"type": "tsp", **keys}})


def lengths(distances, tours):
    return distances[tours, np.roll(tours, -1, axis=-1)].sum(axis=-1)


def all_tours(count):
    return np.array([(0, *rest) for rest in permutations(range(1, count))])


def check_shortest(found, distances):
    assert sorted(found.solution) == [*range(1, len(distances) + 1)]
    assert found.solution[0] == 1
    assert found.objective == pytest.approx(lengths(distances, np.array(found.solution) - 1), abs=0)
    assert found.objective == pytest.approx(lengths(distances, all_tours(len(distances))).min(), abs=0)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_shortest_tour_is_found(layout):
    cities = LAYOUTS[layout]
    found = ha.solve(salesman(cities=cities), 128)
    check_shortest(found, cdist(cities, cities))
    assert found.answers.feasible.mean() > 0.8


def test_one_way_distances_keep_their_direction():
    distances = np.random.default_rng(1).uniform(1, 2, (6, 6))
    check_shortest(ha.solve(salesman(distances=distances), 256), distances)


def test_a_remote_city_is_visited():
    cities = np.vstack([np.random.default_rng(2).random((9, 2)), [[40, 0]]])
    assert ha.solve(salesman(cities=cities), 32).answers.feasible.mean() > 0.8


def test_the_energy_of_a_tour_is_its_length():
    distances, tours = np.random.default_rng(3).uniform(-1, 2, (5, 5)), all_tours(5)
    network = salesman(distances=distances).network
    outputs = np.eye(5)[tours].swapaxes(1, 2).reshape(len(tours), -1)
    energy = -np.sum(outputs * network.weights.product(outputs), axis=1) / 2 - outputs @ network.bias
    assert np.corrcoef(energy, lengths(distances, tours))[0, 1] == pytest.approx(1, abs=1e-12)


def test_only_a_permutation_is_a_tour():
    spec = salesman(cities=[[0, 0], [3, 0], [3, 4], [0, 4]])
    states = [np.eye(4)[[2, 1, 0, 3]], np.eye(4)[[0, 0, 2, 3]], np.eye(4)[[0, 0, 2, 3]].T, np.eye(4) * 0.4]
    answers = [spec.design.answer(spec.network, state.ravel()) for state in states]
    assert (answers[0]["solution"].tolist(), answers[0]["objective"]) == ([1, 2, 3, 4], 14)
    assert [(answer["feasible"], answer["solution"]) for answer in answers[1:]] == [(False, None)] * 3


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "either cities"),
        ({"cities": [[0, 0], [1, 1]]}, "at least 3 cities"),
        ({"cities": np.zeros((151, 2))}, "past the limit of 150"),
        ({"cities": np.zeros((5, 5))}, "use `distances`"),
        ({"distances": np.zeros((3, 4))}, "square"),
        ({"distances": np.zeros((2, 2))}, "network.distances: a tour needs"),
    ],
)
def test_bad_problems_are_refused(keys, message):
    with pytest.raises(ha.InputError, match=message):
        salesman(**keys)
