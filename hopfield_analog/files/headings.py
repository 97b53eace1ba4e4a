"""The units that people write in headings and titles."""

import re

from hopfield_analog.units import split_unit

_UNIT_IN_NAME = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]")
_UNIT_AFTER_NAME = re.compile(r"(.+?)(?: */ *| in |[_ ])(\w+)")
_UNIT_IN_TITLE = re.compile(r"(?:[(\[]|\bin )(\w+)")
_SPELT_PREFIXES = {"pico": "p", "nano": "n", "micro": "u", "milli": "m", "kilo": "k"}


def name_and_unit(heading: str) -> tuple[str, str]:
    """Of `t (ms)` or `t [ms]`; with a prefixed unit, also of `t / ms`, `t in ms`, `t_ms` and `t ms`."""
    if parts := _UNIT_IN_NAME.fullmatch(heading):
        return parts[1], parts[2]
    parts = _UNIT_AFTER_NAME.fullmatch(heading)
    # A bare letter, as in `u_a`, is more often part of the name, and would scale nothing.
    is_prefixed = parts and (stated := stated_unit(parts[2])) and stated[0] != 1
    return (parts[1], parts[2]) if parts and is_prefixed else (heading, "")


def stated_unit(written: str) -> tuple[float, str] | None:
    for word, prefix in _SPELT_PREFIXES.items():
        if written.lower().startswith(word):
            return split_unit(prefix + written[len(word) :].lower())
    return split_unit(written)


def title_units(lines: list[str], unit: str) -> list[str]:
    """The spellings of `unit` in lines such as `T (uS)` or `Capacitors in nF`, one for each scale."""
    words = (word for line in lines for word in _UNIT_IN_TITLE.findall(line))
    return list(
        {found[0]: word for word in words if (found := stated_unit(word)) and found[1] == unit}.values()
    )
