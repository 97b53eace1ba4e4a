"""The checks that a spec's keys and a function's arguments share. Each gives the value to use."""

from collections.abc import Collection
from typing import Any

from hopfield_analog.errors import KeyedError, quoted, suggest, under
from hopfield_analog.units import parse_value

_LARGEST = 2**63 - 1


def choose(key: str, value: object, choices: Collection[str]) -> str:
    """The choice that `value` names, in any case."""
    for choice in choices:
        if choice.casefold() == str(value).strip().casefold():
            return choice
    raise KeyedError(key, f"{quoted(value)} is not known; {suggest(str(value), choices)}")


def number(key: str, value: object, unit: str = "") -> float:
    with under(key):
        return parse_value(value, unit)


def whole_number(key: str, value: Any, least: int = 0, most: int = _LARGEST) -> int:
    # A seed may have more digits than a float keeps.
    is_exact = str(value).isdecimal() and len(str(value)) < 40
    found = int(value) if is_exact else number(key, value)
    if found != int(found) or not least <= found <= most:
        problem = "is past the limit" if found > most else "is not allowed"
        end = "up" if found <= most == _LARGEST else f"to {most:,}"
        raise KeyedError(key, f"{quoted(value)} {problem}; give a whole number from {least} {end}")
    return int(found)


def in_range(key: str, value: object, least: float, most: float, unit: str = "") -> float:
    found = number(key, value, unit)
    if not least <= found <= most:
        raise KeyedError(key, f"{quoted(value)} is out of range; give {least:g} to {most:g} {unit}".rstrip())
    return found
