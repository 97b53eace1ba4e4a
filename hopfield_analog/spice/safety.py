"""Vetting SPICE text from outside. Only cards known to be harmless ever reach ngspice."""

import re
from dataclasses import dataclass

from hopfield_analog.errors import InputError, quoted
from hopfield_analog.files.reading import END_OF_LINE_COMMENT

# Left out: A (code models open files and start programs) and N (compiled models).
_ELEMENTS = frozenset("bcdefghijklmqrstvwxz")
_DIRECTIVES = re.compile(
    r"\.(subckt|ends|model|params?|func|global|ic|nodeset|temp|tran|if|elseif|else|endif)"
)
_MODEL = re.compile(
    r"\.model [\w.$/#+-]+ (ako: ?[\w.$/#+-]+ )?"
    r"(d|npn|l?pnp|[np](jf|mos|mf)|vdmos|c?sw|[vi]switch|r|res|c|cap|l|ind)([ (].*)?"
)
# An option is also a variable of ngspice's shell, and some of those name files.
_OPTION = re.compile(
    r"((rel|abs|vn|tr|chg|piv)tol|pivrel|gmin|(gmin|src)steps|itl[1-6]|t(emp|nom)|[rc]shunt|maxord|method|xmu"
    r"|noopiter|noinit|noacct|nomod|nopage|numdgt|klu|sparse|filetype|savecurrents|seed)(=[\w.+-]+)?"
)
# Every node is saved, and nothing is printed, so these have no work to do.
_LEFT_OUT = re.compile(r"\.(title|end|save|probe|print|plot|width|meas|measure|four|op|backanno)")
_RUNS_COMMANDS = re.compile(r"\*#|\*ng_script|\.(control|endc|exec)", re.IGNORECASE)
_READS_FILES = re.compile(r"\.(inc|lib|osdi|hdl|load)", re.IGNORECASE)
# ngspice reads 1μ as 1.
_GREEK_MICRO = re.compile(r"(?<=[\d.])\u03bc")
_UNSAFE_IN_A_CARD = re.compile(r'[`"\\\x00-\x1f\x7f-\x9f]|\*#|file ?=')


@dataclass
class _Card:
    line: int  # from 1
    text: str


def safe_spice(text: str, file_name: str, *, has_title: bool = False) -> str:
    """The text to give ngspice in place of `text`, or an InputError that names the line at fault.

    Each card stands whole on the line where it began. Comments, output cards and `.end` are blanked, so the
    result can be set inside another netlist. A whole netlist `has_title`: its first line is not a card.
    """
    lines = re.split(r"\r\n|\r|\n", text.replace("\x1a", " "))
    for number, line in enumerate(lines, start=1):
        _refuse_commands(line.strip(), f"{file_name}:{number}")
    kept = ["* vetted" if has_title else "", *[""] * (len(lines) - 1)]
    for card in _cards(lines, int(has_title), file_name):
        lower = card.text.lower()
        if _LEFT_OUT.fullmatch(_keyword(lower)):
            continue
        if problem := _problem(lower):
            raise InputError(f"{file_name}:{card.line}: {problem}")
        kept[card.line - 1] = _GREEK_MICRO.sub("u", card.text)
    return "\n".join(kept) + "\n"


def _refuse_commands(line: str, where: str) -> None:
    if _RUNS_COMMANDS.match(line) and not re.fullmatch(r"[*#\s]*", line):
        raise InputError(f"{where}: {quoted(line)} would let ngspice run commands; remove it and its block")
    if _READS_FILES.match(line):
        raise InputError(f"{where}: {quoted(line)} would read another file; paste in the cards that it holds")


def _cards(lines: list[str], skipped: int, file_name: str) -> list[_Card]:
    """The lines without their comments, each continuation joined to its card."""
    pieces: list[tuple[int, list[str]]] = []
    for number, line in enumerate(lines[skipped:], start=skipped + 1):
        words = " ".join(END_OF_LINE_COMMENT.split(line, maxsplit=1)[0].split())
        if not words or words.startswith("*"):
            continue
        if not words.startswith("+"):
            pieces.append((number, [words]))
        elif pieces:
            pieces[-1][1].append(words[1:].strip())
        else:
            raise InputError(f"{file_name}:{number}: this line continues no card; remove the +")
    return [_Card(number, " ".join(filter(None, parts))) for number, parts in pieces]


def _keyword(card: str) -> str:
    return re.split(r"[ (]", card, maxsplit=1)[0]


def _problem(card: str) -> str | None:
    """Why a card, in lower case, is refused."""
    keyword = _keyword(card)
    if "\ufffd" in card:
        return "this card has a character that is not UTF-8; write u for µ, or save the file as UTF-8"
    if unsafe := _UNSAFE_IN_A_CARD.search(card):
        return f"{quoted(unsafe[0])} could name a file or a command; remove it"
    if keyword in (".opt", ".option", ".options"):
        settings = re.sub(" ?= ?", "=", card).split()[1:]
        unknown = [setting for setting in settings if not _OPTION.fullmatch(setting)]
        return f"the option {quoted(unknown[0])} is not known to be safe; remove it" if unknown else None
    if keyword == ".model" and not _MODEL.fullmatch(card):
        return f"{quoted(card)} is not a model of a diode, transistor, switch or passive part; remove it"
    if card[0] in _ELEMENTS or _DIRECTIVES.fullmatch(keyword):
        return None
    return f"{quoted(keyword)} is not a card known to be safe; remove the line, or make it a comment with *"
