"""An export that someone has edited, made ready for ngspice."""

import re
from dataclasses import dataclass
from pathlib import Path

from hopfield_analog.errors import InputError
from hopfield_analog.files.reading import read_spice
from hopfield_analog.spice.safety import safe_spice

_STRAY_SHARE = 1e-6  # of the capacitor that should be there


@dataclass(frozen=True)
class EditedNetlist:
    path: Path
    written: str
    cards: str
    """What is safe to run of it."""

    @classmethod
    def read(cls, path: Path) -> "EditedNetlist":
        written = read_spice(path)
        cards = safe_spice(written, str(path), has_title=True)
        if not re.search(r"(?im)^\.tran ", cards):
            raise InputError(f"{path}: there is no .tran line; start from the file that `netlist` writes")
        return cls(path, written, cards)

    def text(self, export: str) -> str:
        """The cards, with the tolerances of the spec's own `export`, which override those above them."""
        options = re.findall(r"(?m)^\.options .*", export)
        return "\n".join([self.cards, *self._strays(export), *options, ".end\n"])

    def _strays(self, export: str) -> list[str]:
        """A node that has lost its capacitor would jump and stall ngspice, so it gets a stray one."""
        bridged = {frozenset(nodes) for nodes in re.findall(r"(?m)^c\S* (\S+) (\S+)", self.cards.lower())}
        return [
            f"CSTRAY{number} {first} {second} {_STRAY_SHARE * float(value):.3g}"
            for number, first, second, value in re.findall(r"(?m)^C(\d+) (\S+) (\S+) (\S+)$", export)
            if frozenset((first, second)) not in bridged
        ]
