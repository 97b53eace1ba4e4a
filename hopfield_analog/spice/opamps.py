"""Op-amp stages as SPICE elements, and the subcircuit that they call."""

import re
from collections.abc import Iterator

import numpy as np

from hopfield_analog.hardware.opamp import OpAmp
from hopfield_analog.hardware.stages import CURRENT_GAIN, TAIL_CURRENT, Amp, Stages, node_name
from hopfield_analog.hardware.vendor import VendorModel
from hopfield_analog.spice.pin_check import check_pins
from hopfield_analog.spice.safety import safe_spice

Card = tuple[str, str, float | str]
"""An element's name, its nodes, and its value."""

INNER_CONDUCTANCE = 1e-3  # S; it only sets the size of the model's inner currents

# PSpice's functions. ngspice lacks them, or has a `limit` that means something else.
_PSPICE_FUNCTIONS = {
    "limit": "(x, a, b) {min(max(x, min(a, b)), max(a, b))}",
    "if": "(c, a, b) {ternary_fcn(c, a, b)}",
}
# A resistor's temperature coefficients as `TC=a,b` or `TC a b`, which ngspice may not parse.
_COEFFICIENTS = re.compile(r"^(r(?:\S* ){4,5})tc[ =]+([^\s=,]+)[ ,]+([^\s=]+)$", re.IGNORECASE)


def definitions(stages: Stages) -> Iterator[str]:
    """The lines that define the op-amp and the transistor."""
    opamp = stages.opamp
    if opamp.vendor:
        lines = vendor_lines(opamp.vendor)
        check_pins(opamp.vendor, "\n".join(lines), opamp.supply)
        yield from lines
    else:
        yield from datasheet_subcircuit(opamp)
    if stages.cell == "transistor":
        yield f".model pair_npn NPN(IS=1e-14 BF={CURRENT_GAIN:g})"


def datasheet_subcircuit(opamp: OpAmp) -> Iterator[str]:
    """`OpAmp`'s equation. The slew limit starts with the run: at rest it would hinder Newton's method."""
    error = "v(p)-v(m)+vos" + (f"-v(w)/{opamp.gain:.11g}" if np.isfinite(opamp.gain) else "")
    if np.isfinite(limit := opamp.slew / opamp.unity_rate):
        error = f"(time>0 ? max(-{limit:.11g},min({limit:.11g},{error})) : {error})"
    clipped = f"max({opamp.rails[0]:.11g},min({opamp.rails[1]:.11g},v(w)))"
    yield ".subckt opamp p m out vos=0"
    yield f"BW 0 w I={INNER_CONDUCTANCE:g}*({error}-v(w)+{clipped})"
    yield f"CW w 0 {INNER_CONDUCTANCE / opamp.unity_rate:.12g}"
    yield f"BO {'o' if opamp.output_resistance else 'out'} 0 V={clipped}"
    if opamp.output_resistance:
        yield f"RO o out {opamp.output_resistance:.12g}"
    yield ".ends"


def vendor_lines(vendor: VendorModel) -> list[str]:
    """The vetted definitions. A test circuit around them is left out."""
    kept, depth = [], 0
    for line in safe_spice(vendor.text, str(vendor.path)).splitlines():
        keyword = line.lower().partition(" ")[0]
        depth += keyword == ".subckt"
        if line and (depth > 0 or keyword in (".model", ".param", ".params", ".func")):
            kept.append(_COEFFICIENTS.sub(r"\1TC1=\2 TC2=\3", line))
        depth -= keyword == ".ends"
    return [*_missing_functions("\n".join(kept).lower()), *kept]


def _missing_functions(cards: str) -> Iterator[str]:
    for name, definition in _PSPICE_FUNCTIONS.items():
        if re.search(rf"(?<![\w.]){name} ?\(", cards) and not re.search(rf"\.func {name}\b", cards):
            yield f".func {name}{definition}"


def instance_name(amp: Amp, i: int) -> str:
    return f"XU{amp.name}{i + 1}"


def stage_cards(stages: Stages, i: int) -> Iterator[Card]:
    for amp, offset in zip(stages.amps, stages.offset[:, i].tolist(), strict=True):
        yield _opamp_card(stages.opamp, amp, i, offset)
    for part, conductance in zip(stages.resistors, stages.conductance[:, i].tolist(), strict=True):
        if conductance:
            yield (
                f"{part.name}{i + 1}",
                f"{node_name(part.first, i)} {node_name(part.second, i)}",
                1 / conductance,
            )
    if stages.cell == "transistor":
        n = i + 1
        yield f"QA{n}", f"ka{n} b{n} e{n}", "pair_npn"
        yield f"QB{n}", f"kb{n} 0 e{n}", "pair_npn"
        yield f"IT{n}", f"e{n} vee", TAIL_CURRENT


def _opamp_card(opamp: OpAmp, amp: Amp, i: int, offset: float) -> Card:
    name = instance_name(amp, i)
    plus, minus, out = (node_name(stem, i) for stem in (amp.plus, amp.minus, amp.out))
    if opamp.vendor is None:
        return name, f"{plus} {minus} {out}", f"opamp vos={offset:.11g}"
    return name, opamp.vendor.nodes(name.lower(), plus, minus, out), opamp.vendor.name
