"""The checks that a spec's keys and a function's arguments share. Each gives the value to use."""

from collections.abc import Collection
from typing import Any

from hopfield_analog.errors import KeyedError, quoted, suggest, under
from hopfield_analog.units import parse_value


def choose(key: str, value: object, choices: Collection[str]) -> str:
    """The choice that `value` names, in any case."""
    for choice in choices:
        if choice.casefold() == str(value).strip().casefold():
            return choice
    raise KeyedError(key, f"{quoted(value)} is not known; {suggest(str(value), choices)}")


def whole_number(key: str, value: Any, least: int = 0, most: int = 2**63 - 1) -> int:
    # A seed may have more digits than a float keeps.
    is_exact = str(value).isdecimal() and len(str(value)) < 40
    with under(key):
        number = int(value) if is_exact else parse_value(value)
    if number != int(number) or not least <= number <= most:
        remedy = f"give a whole number from {least} to the limit of {most:,}"
        raise KeyedError(key, f"{quoted(value)} is not allowed; {remedy}")
    return int(number)


def in_range(key: str, value: object, least: float, most: float, unit: str = "") -> float:
    with under(key):
        number = parse_value(value, unit)
    if not least <= number <= most:
        raise KeyedError(key, f"{quoted(value)} is out of range; give {least:g} to {most:g} {unit}".rstrip())
    return number
