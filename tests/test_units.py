import pytest
from hypothesis import given
from hypothesis import strategies as st

from hopfield_analog import InputError
from hopfield_analog.units import format_value, parse_value

SPELLINGS = {
    "Ω": {"10k": 1e4, "10 kΩ": 1e4, "10 k\u2126": 1e4, "10K": 1e4, "4k7": 4700, "4R7": 4.7, "470R": 470}
    | {"1meg": 1e6, "1MEG": 1e6, "1M": 1e6, "1m": 1e-3, "2M2": 2.2e6, "1 GOhm": 1e9, "010": 10},
    "F": {"100n": 1e-7, "1µF": 1e-6, "1μF": 1e-6, "1uF": 1e-6, "10NF": 1e-8, "1F": 1, "2fF": 2e-15}
    | {"1e-9": 1e-9, "4n7": 4.7e-9, "10\xa0nF": 1e-8},
    "S": {"50uS": 5e-5, "50US": 5e-5, "1mS": 1e-3, "−2u": -2e-6},
    "s": {"1ms": 1e-3, "2 sec": 2, "1.5e3us": 1.5e-3},
    "Hz": {"1kHz": 1e3, "1MHz": 1e6, "1mHz": 1e-3, "1KHZ": 1e3},
    "V/s": {"13V/us": 1.3e7, "0.5 V/µs": 5e5},
    "": {"5%": 0.05, ".5": 0.5, "+3": 3},
}


@pytest.mark.parametrize(
    ("text", "unit", "value"), [(t, unit, v) for unit, cases in SPELLINGS.items() for t, v in cases.items()]
)
def test_values_read_as_engineers_mean_them(text, unit, value):
    assert parse_value(text, unit) == value


@pytest.mark.parametrize(
    ("text", "unit", "cause"),
    [
        ("10nH", "F", "is an inductance; a capacitance looks like 10nF"),
        ("1mS", "s", "is a conductance"),
        ("50us", "S", "is a time"),
        ("5%", "F", "is a plain number"),
        ("1,5", "", "ambiguous"),
        ("1f", "F", "ambiguous"),
        ("10MF", "F", "ambiguous"),
        ("1:30", "s", "not a number"),
        ("1 000", "", "not a number"),
        ("no", "", "not a number"),
        (True, "", "not a number"),
        (".nan", "", "not a finite number"),
        ("inf", "", "not a finite number"),
        ("1e300", "", "past the limit"),
        (10**400, "", "past the limit"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_wrong_and_ambiguous_values_are_refused(text, unit, cause):
    with pytest.raises(InputError, match=cause):
        parse_value(text, unit)


@given(st.floats(1e-14, 1e12))
def test_a_shown_value_reads_back(ohms):
    assert parse_value(format_value(ohms, "Ω", digits=8), "Ω") == pytest.approx(ohms, rel=1e-7)
