import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hopfield_analog as ha
from hopfield_analog.ode.many import run_many

NAMED = {"up": "++--", "down": "+-+-"}


def memory(patterns, cue=None, **sections):
    return ha.load({"network": {"type": "memory", "patterns": patterns, "cue": cue}, **sections})


@pytest.mark.parametrize(
    ("cue", "signs"),
    [
        ([1, 0, 0, 0], [1, -1, -1, -1]),
        ("0110", [-1, 1, 1, -1]),
        ("#?\n.#", [1, 0, -1, 1]),
        (["1", "?", "-1", "1"], [1, 0, -1, 1]),
        (np.array([1, np.nan, -1, 1]), [1, 0, -1, 1]),
        ("down", [1, -1, 1, -1]),
        (2, [1, -1, 1, -1]),
        ({"pattern": np.int64(1), "flip": "100%"}, [-1, -1, 1, 1]),
    ],
)
def test_the_cue_sets_the_start(cue, signs):
    spec = memory(NAMED, cue)
    assert spec.network.amplifier.output(spec.start) == pytest.approx(0.999 * np.array(signs))


def test_just_the_stated_shares_are_flipped_and_masked():
    spec = memory({"random": 3, "size": 200}, {"pattern": 2, "flip": "15%", "mask": 0.3})
    starts = spec.draw_starts(4)
    agreement = np.sign(starts) * spec.design.stored[1]
    assert_array_equal(np.sum(agreement < 0, axis=1), 30)
    assert_array_equal(np.sum(agreement == 0, axis=1), 60)
    assert_array_equal(starts[0], spec.start)
    assert len(np.unique(starts, axis=0)) == 4


@pytest.mark.parametrize(
    ("cue", "message"),
    [
        ([1, 0, 1], "cue: this has 3 bits and each pattern has 4"),
        ([1, -1, 0, 0], r"write \? for an unknown bit"),
        ("dwon", "did you mean 'down'"),
        (3, "no pattern '3'"),
        ({"flip": 0.1}, "cue.pattern: this key is missing"),
        ({"pattern": 1, "flip": 15}, "cue.flip: .* as in 15%"),
        ({"pattern": 1, "flip": 0.6, "mask": 0.6}, "add up"),
    ],
)
def test_a_bad_cue_gets_its_cause(cue, message):
    with pytest.raises(ha.InputError, match=message):
        memory(NAMED, cue)


def test_defaults_recall_98_percent_of_cues_with_15_percent_flipped():
    passed = []
    for seed in range(20):
        spec = memory({"random": 5, "size": 100, "seed": seed}, {"pattern": 1, "flip": "15%"})
        trials = spec.design.trials(spec.network, np.random.default_rng(seed), 10)
        outputs = run_many(spec.network, trials.starts, spec.stop).outputs
        right = np.all(np.sign(outputs) == np.tile(spec.design.stored, (2, 1)), axis=1)
        assert_array_equal(trials.passes(np.array([outputs, -outputs])), [right, np.zeros(10)])
        passed.extend(right)
    assert np.mean(passed) >= 0.98


def test_a_pattern_is_preferred_to_the_inverse_of_another():
    spec = memory(["++--", "--++"])
    answer = spec.design.answer(spec.network, np.array([-1.0, -1, 1, 1]))
    assert (answer["outcome"], answer["pattern"]) == ("recalled", 2)


def test_a_memory_can_be_sent_to_another_process():
    spec = memory(NAMED, {"pattern": "up", "mask": 0.25})
    assert_array_equal(pickle.loads(pickle.dumps(spec)).draw_starts(3), spec.draw_starts(3))
