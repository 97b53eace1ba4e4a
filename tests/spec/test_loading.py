import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array, save_npz

import hopfield_analog as ha
from hopfield_analog.spec.changes import parse_changes

CLEAN = """\
name: Two neurons
network:
  type: circuit
  C: 10nF
  R: 10k
  T: [[0, 50uS],
      [-20uS, 0]]
amplifier: {shape: tanh, gain: 4}
initial: {outputs: [0.1, -0.3]}
simulation: {stop: 1ms}
"""
T = [[0, 5e-5], [-2e-5, 0]]
PULSE = "inputs:\n- into: 1uA\n  wave: {type: pulse, width: 1us, "


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, changes=None):
        (tmp_path / "s.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return ha.load(tmp_path / "s.yaml", changes)

    return write_and_load


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.encode("utf-16"),
        "---\n" + CLEAN.replace("\n", "  # note\n\n") + "...\n",
        CLEAN.upper().replace("1MS", "1ms").replace("TWO NEURONS", "Two neurons"),
        CLEAN.replace("10nF", "1e-8").replace("10k", "010000"),
        CLEAN + "inputs:\nhardware:\n",
    ],
    ids=["crlf", "bom", "utf-16", "comments", "upper case", "YAML 1.1 numbers", "empty sections"],
)
def test_a_spec_as_people_save_it_gives_the_same_circuit(load, saved):
    assert ha.netlist(load(saved)) == ha.netlist(load(CLEAN))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("gain", "gian", r":8: amplifier.gian: unknown key; did you mean 'gain'\?"),
        ("network", "netwrok", r":2: netwrok: unknown key; did you mean 'network'\?"),
        ("circuit", "circut", r":3: network.type: .*did you mean 'circuit'\?"),
        ("tanh", "tahn", r":8: amplifier.shape: .*did you mean 'tanh'\?"),
        ("  R: 10k", "  R: 10k\n  R: 22k", r":6: network.R: this key is repeated \(first on line 5\)"),
        ("10nF", "10nH", ":4: network.C: '10nH' is an inductance; a capacitance looks like 10nF"),
        ("10nF", "0", ":4: network.C: 0 F is too low"),
        ("10nF", "1,5n", ":4: network.C: '1,5n' is ambiguous"),
        ("10nF", "[1n, 2n, 3n]", ":4: network.C: 3 values for 2 neurons"),
        ("10k", "[10k, -1k]", r":5: network.R\[2\]: -1 kΩ is too low"),
        ("10k", "10k\n  leak: 1k", ":5: network.R: give either R .* or leak"),
        ("  C: 10nF\n", "", ":2: network.C: this key is missing"),
        ("-20uS", ".nan", r":7: network.T\[2\]\[1\]: '.nan' is not a finite number"),
        ("-20uS, 0", "1", r":7: network.T\[2\]: this row has 1 values and the first has 2"),
        ("]]", "], [0, 0]]", ":6: network.T: this is 3 x 2; give a square matrix"),
        ("10nF", "gone.csv", ":4: network.C: .*gone.csv: no such file"),
        ("-0.3", "-1.3", r":9: initial.outputs\[2\]: -1.3 is outside the amplifier's range"),
        ("outputs:", "random: 1, outputs:", ":9: initial: give only one"),
        ("gain: 4", "range: [1, -1]", ":8: amplifier.range: give the low end"),
        ("gain: 4", "gain: {from: 1}", ":8: amplifier.gain.to: this key is missing"),
        ("gain: 4", "gain: 1,5", ":8: amplifier.5: .*decimals with a point"),
        ("stop: 1ms", "points: 1e9", ":10: simulation.points: .*past the limit.* 10,000,000"),
        ("  R: 10k", "\tR: 10k", ":5: this is not valid YAML.*spaces, not tabs"),
        ("]]", "]", ":8: this is not valid YAML.*bracket opened on line 6"),
        ("Two neurons", "!!python/object/apply:os.getcwd []", ":1: name: tags"),
        ("Two neurons", "&me [*me]", r":1: name\[1\]: \*me is not complete"),
        ("Two neurons", "[" * 50 + "]" * 50, ":1: name.*nesting is past the limit"),
        ("initial", PULSE + "period: 1us}\ninitial", r":11: inputs\[1\].wave.period: the pulses overlap"),
        ("initial", PULSE + "perod: 1us}\ninitial", r":11: inputs\[1\].wave.perod: .*'period'"),
        ("initial", "readout: {matrix: [1, 2, 3]}\ninitial", ":9: readout.matrix: 3 columns for 2 neurons"),
    ],
    ids=lambda text: text[:20],
)
def test_an_error_names_file_line_key_and_remedy(load, old, new, message):
    with pytest.raises(ha.InputError, match=r"s\.yaml" + message):
        load(CLEAN.replace(old, new))


def test_an_alias_bomb_is_refused_and_a_plain_alias_is_read(load):
    levels = [f"k{i}: &k{i} [{', '.join([f'*k{i - 1}'] * 9)}]" for i in range(1, 30)]
    with pytest.raises(ha.InputError, match="with aliases expanded"):
        load("\n".join(["k0: &k0 [1]", *levels]))
    aliased = load(CLEAN.replace("gain: 4", "gain: &g [0.5, 0.25]").replace("[0.1, -0.3]", "*g"))
    assert_allclose(aliased.start, np.arctanh([0.5, 0.25]) / [0.5, 0.25])


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.yaml").open("wb") as file:
        file.truncate(2**30)
    with pytest.raises(ha.InputError, match="past the limit of 64 MiB"):
        ha.load(tmp_path / "huge.yaml")


def test_with_no_leak_a_stop_time_is_asked_for(load):
    with pytest.raises(ha.InputError, match=r"simulation\.stop: with no leak"):
        load(CLEAN.replace("10k", ".inf").replace("stop: 1ms", "points: 9"))


@pytest.mark.parametrize("name", ["T.csv", "T.npy", "T.npz"])
def test_a_matrix_file_is_found_beside_the_spec(load, tmp_path, name):
    np.savetxt(tmp_path / "T.csv", T, delimiter=",")
    np.save(tmp_path / "T.npy", T)
    save_npz(tmp_path / "T.npz", csr_array(np.array(T)))
    assert_array_equal(load(CLEAN, {"network.T": name}).network.weights.dense(), T)


def test_a_pickle_in_an_npy_file_is_not_loaded(load, tmp_path):
    np.save(tmp_path / "T.npy", np.array([{}], dtype=object))
    with pytest.raises(ha.InputError, match="not a whole array of numbers"):
        load(CLEAN, {"network.T": "T.npy"})


def test_samples_come_from_a_file_in_the_units_of_its_header(load, tmp_path):
    (tmp_path / "u.csv").write_text("time (ms);value\n0;1\n0,5;3\n")
    spec = load(CLEAN + "inputs: [{into: [1uA, 0], wave: {type: samples, file: u.csv}}]")
    assert_allclose(spec.network.current(np.array([0.25e-3, 1.0])), [[2e-6, 0], [3e-6, 0]])


def test_set_changes_values_and_single_entries(load):
    texts = ["network.C[2]=22nF", "network.T[1][2]=1uS", "network.I.1=1uA", "initial.voltages=[1, 2]"]
    original = load(CLEAN)
    spec = ha.load(original, parse_changes(texts))
    assert_array_equal(spec.network.capacitance, [1e-8, 22e-9])
    assert_array_equal(spec.network.weights.dense(), [[0, 1e-6], [-2e-5, 0]])
    assert_array_equal(spec.network.bias, [1e-6, 0])
    assert_array_equal(spec.start, [1, 2])
    assert_array_equal(ha.load(original, {"seed": 1}).network.weights.dense(), T)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("network.C=1H", "--set: network.C: '1H' is an inductance"),
        ("network.T[0][1]=1", "count from 1 to 2"),
        ("amplifier.gian=1", "--set: amplifier.gian: .*'gain'"),
        ("network.C", "is not KEY=VALUE"),
    ],
)
def test_a_bad_set_is_blamed_on_set(load, text, message):
    with pytest.raises(ha.InputError, match=message):
        load(CLEAN, parse_changes([text]))


def test_the_random_start_follows_from_the_seed():
    spec = {"network": {"type": "weights", "W": np.zeros((200, 200))}}
    start = ha.load(spec).start
    assert 0.009 < np.abs(start).max() <= 0.01
    assert_array_equal(ha.load(spec).draw_starts(3)[0], start)
    assert not np.any(ha.load(spec, {"seed": 1}).start == start)


def test_outputs_on_the_rails_start_just_inside(load):
    outputs = np.tanh(4 * load(CLEAN, {"initial.outputs": [1, -1]}).start)
    assert_allclose(outputs, [0.999, -0.999])


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=6,
)


@pytest.mark.parametrize(
    "key",
    "name seed network network.T network.C network.C.1 amplifier.gain amplifier.range amplifier.shape inputs "  # noqa: SIM905
    "inputs.1.wave inputs.1.into initial.outputs simulation.points readout.matrix hardware".split(),
)
@given(value=ANYTHING)
def test_any_value_is_either_read_or_refused_in_one_line(key, value):
    try:
        message = ha.load(ha.example("flip_flop"), {key: value}).summary()["type"]
    except ha.InputError as error:
        message = str(error)
    assert len(message.splitlines()) == 1


def test_setting_a_key_under_a_short_form_keeps_the_rest(load):
    wire = load(CLEAN + "hardware: {wire: 2.5}", {"hardware.wire.row": 1}).hardware.wire
    assert (wire.row, wire.column) == (1, 2.5)
