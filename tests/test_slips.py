"""A newcomer's slip is named for what it is."""

import pytest

import hopfield_analog as ha

PAIR = {"type": "weights", "W": [[0, 1], [1, 0]]}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"network": PAIR | {"W": [["0 1"], ["1 0"]]}}, "put commas"),
        ({"network": {"type": "adc", "input": "2.5V"}}, "steps of the lowest bit"),
        ({"network": PAIR, "hardware": {"Supply": "9V"}}, "belongs to the op-amp"),
    ],
)
def test_a_spec_is_refused_with_the_remedy(spec, message):
    with pytest.raises(ha.InputError, match=message):
        ha.load(spec)


def test_one_flip_is_all_the_bits():
    result = ha.recall(ha.load(ha.example("letters"), {"network.cue.flip": 1}))
    assert any("100% of the cue's bits" in note for note in result.notes)


def test_recalling_another_pattern_is_not_correct():
    result = ha.sweep(ha.example("letters"), {"network.cue.flip": [0, 0.5]})
    assert (result.answers["outcome"], result.answers["correct"]) == (["recalled"] * 2, [True, False])


def test_an_example_that_is_not_here_can_be_copied(command):
    assert "`hopfield-analog examples demo`" in command("simulate", "circuits/demo.yaml").stderr
