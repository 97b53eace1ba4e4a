"""A vendor's op-amp subcircuit: its file, its name and the order of its pins."""

import re
from dataclasses import dataclass
from pathlib import Path

from hopfield_analog.errors import KeyedError, quoted
from hopfield_analog.files.reading import read_spice
from hopfield_analog.files.section import choose

PINS = ("in+", "in-", "v+", "v-", "out")
_PIN_NAMES = [*PINS, "ground", "open"]
_OTHER_SPELLINGS = {
    "in+": ("+in", "inp", "plus", "+"),
    "in-": ("-in", "inn", "inm", "minus", "-"),
    "v+": ("vcc", "vdd", "+v", "vp"),
    "v-": ("vee", "vss", "-v", "vn"),
    "out": ("output", "vout"),
    "ground": ("gnd", "0"),
    "open": ("nc",),
}
_LARGEST_FILE = 2**22


@dataclass(frozen=True)
class VendorModel:
    path: Path
    text: str
    """As read. It is vetted before it goes into a netlist."""
    name: str
    pins: tuple[str, ...]


def read_vendor_model(path: Path, name: str | None, pins: list[str] | None) -> VendorModel:
    text = read_spice(path, _LARGEST_FILE)
    pin_counts, used = _subcircuits(text)
    if not pin_counts:
        raise KeyedError("file", f"{path} holds no .subckt; give the op-amp's SPICE model as plain text")
    outermost = [found for found in pin_counts if found.lower() not in used]
    if name is None and len(outermost) != 1:
        raise KeyedError("subcircuit", f"{path} holds several; choose from {', '.join(pin_counts)[:300]}")
    name = outermost[0] if name is None else choose("subcircuit", name, list(pin_counts))
    if not re.fullmatch(r"[\w./#+-]+", name, re.ASCII):
        raise KeyedError("subcircuit", f"{quoted(name)} cannot stand in a netlist; rename it in {path}")
    order = PINS if pins is None else tuple(map(_pin, pins))
    if len(order) != pin_counts[name]:
        problem = f"{name} has {pin_counts[name]} pins and this list has {len(order)}"
        raise KeyedError("pins", f"{problem}; name each in the file's order, from {', '.join(_PIN_NAMES)}")
    if any(order.count(pin) != 1 for pin in ("in+", "in-", "out")):
        raise KeyedError("pins", "name each of in+, in- and out once")
    return VendorModel(path, text, name, order)


def _subcircuits(text: str) -> tuple[dict[str, int], set[str]]:
    """Each subcircuit's number of pins, and the names (in lower case) that some card calls."""
    lines = (re.split(r";|\s\$\s", line)[0].strip() for line in text.splitlines())
    cards = "\n".join(line for line in lines if line and line[0] != "*").replace("\n+", " ").split("\n")
    pin_counts, used = {}, set()
    for card in cards:
        words = re.sub(r"\s*=", "=", card).replace("(", " ").replace(")", " ").split()
        end = next((k for k, word in enumerate(words) if "=" in word or ":" in word), len(words))
        if end > 1 and words[0].lower() == ".subckt":
            pin_counts[words[1]] = end - 2
        elif end > 1 and words[0][0] in "xX":
            used.add(words[end - 1].lower())
    return pin_counts, used


def _pin(written: str) -> str:
    word = written.strip().lower().replace("−", "-")
    usual = next((pin for pin, others in _OTHER_SPELLINGS.items() if word in others), word)
    return choose("pins", usual, _PIN_NAMES)
