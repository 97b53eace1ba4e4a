"""The units that people write in headings and titles."""

import re

from hopfield_analog.errors import InputError, quoted
from hopfield_analog.units import split_unit

_UNIT_IN_NAME = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]")
_UNIT_AFTER_NAME = re.compile(r"(.+?)(?: */ *| in |[_ ])(\w+)")
# It fills its brackets, follows `in`, or is the last word after a separator.
_UNIT_IN_TITLE = re.compile(
    r"[(\[] *(\w+) *[)\]]|\b(?:in|In|IN) +(\w+)(?=[\s,;:)\]]|\.?$|\. \D)|(?:[/,:=_] *)([^\W_]+)\W*$"
)
_ANOTHER_WORD = re.compile(r" +\w")
_CASTS_DOUBT = re.compile(r"\b(not|was|were|old|originally|converted|instead|SI)\b", re.IGNORECASE)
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


def title_unit(lines: list[str], unit: str) -> str:
    """How lines such as `T (uS)` or `Capacitors in nF` spell `unit`; empty if they do not."""
    spellings: dict[float, str] = {}
    for line in lines:
        line = re.sub(rf"(?i)({'|'.join(_SPELT_PREFIXES)})[ -]", r"\1", line.strip())
        for found in _UNIT_IN_TITLE.finditer(line):
            word = found[found.lastindex or 0]
            stated, is_acronym = stated_unit(word), word.isupper() and not line.isupper()
            if not stated or stated[1] != unit or (is_acronym and _ANOTHER_WORD.match(line, found.end())):
                continue
            if stated[0] != 1 and (is_acronym or _CASTS_DOUBT.search(line)):
                raise InputError(
                    f"{quoted(line)} may or may not give the numbers' unit as {word}; "
                    "write the unit alone, as in `T (uS)`, or take it out"
                )
            spellings[stated[0]] = word
    if len(spellings) > 1:
        raise InputError("both {} and {} stand above the numbers; keep one".format(*spellings.values()))
    return "".join(spellings.values())
