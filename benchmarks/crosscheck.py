"""How often `compare` accuses a correct circuit or names a planted fault, and how long that takes."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import hopfield_analog as ha
from benchmarks.measure import best_time, print_table, run_process
from benchmarks.planted_faults import (
    FAULTS,
    boundary_spec,
    names,
    network_spec,
    plant,
    published_spec,
    run_edited,
)
from benchmarks.random_networks import random_spec
from hopfield_analog.studies.crosscheck.overlay import overlay_of_engines
from hopfield_analog.studies.crosscheck.record import Record
from hopfield_analog.studies.crosscheck.verdict import Case

TOLERANCE = 1e-4
VERDICTS = ["agree", "sensitive", "inconclusive", "disagree"]


def correct_circuits() -> None:
    groups = {
        "Random, gains 1 to 20, 20 time constants": [network_spec(seed) for seed in range(120)],
        "Random, gains 0.5 to 1,000, 1 ns to 1 s": [random_spec(seed, (4, 8, 16, 32)) for seed in range(60)],
        "Published chaos and limit cycle, 300 time constants": [
            published_spec(name, seed) for name in ("chaos", "cycle", "hyperchaos") for seed in range(4)
        ],
        "Two neurons on or near their boundary": [
            boundary_spec(offset, stop) for offset in (0, 1e-12, 1e-9, 1e-6) for stop in (60, 300)
        ],
    }
    counts = {name: Counter(ha.compare(spec).verdict for spec in specs) for name, specs in groups.items()}
    counts["All"] = sum(counts.values(), Counter())
    rows = [
        [name, count.total(), *(count[verdict] for verdict in VERDICTS)] for name, count in counts.items()
    ]
    print_table(["Correct circuits", "Count", *VERDICTS[:-1], "disagree (target 0)"], rows)


def planted_faults(folder: Path, count: int) -> None:
    tallies = {kind: Counter() for kind in [*FAULTS, "Of these, in published chaos", "All"]}
    for seed in range(count):
        kind, is_chaos = FAULTS[seed % len(FAULTS)], seed % 13 == 12
        given = (
            published_spec(["chaos", "hyperchaos"][seed // 26 % 2], seed, 100)
            if is_chaos
            else network_spec(seed)
        )
        spec = ha.load(given)
        fault = plant(ha.netlist(spec), kind, seed)
        (folder / "edited.cir").write_text(fault.text)
        check = ha.compare(spec, netlist=folder / "edited.cir")
        if check.max_error < 10 * TOLERANCE:
            continue
        first = check.suspects[:1]
        tie = [suspect for suspect in check.suspects if suspect.tied and suspect.neuron == first[0].neuron]
        for group in (kind, "All", *["Of these, in published chaos"] * is_chaos):
            tallies[group].update(
                count=1,
                caught=int(check.verdict == "disagree"),
                neuron=sum(suspect.neuron == fault.neuron for suspect in first),
                first=sum(names(suspect, fault) for suspect in first),
                tied=int(any(names(suspect, fault) for suspect in (*first, *tie))),
            )
    shares = ("caught", "neuron", "tied", "first")
    rows = [
        [kind, tally["count"], *(f"{tally[key] / tally['count']:.1%}" for key in shares)]
        for kind, tally in tallies.items()
        if tally
    ]
    header = ["Faults that move the trace by ten tolerances", "Count", "Caught (target 100%)"]
    print_table([*header, "Neuron first (99%)", "Part first or tied (95%)", "Part first"], rows)


def speed(folder: Path, size: int) -> list:
    """The diagnosis is all that follows a miss: from the two runs to the ranked suspects."""
    spec = ha.load(network_spec(0, sizes=(size,)))
    fault = plant(ha.netlist(spec, rtol=1e-7), "synapse missing", 0)
    (folder / "edited.cir").write_text(fault.text)
    ode, spice = ha.simulate(spec), run_edited(spec, fault.text)

    def diagnose() -> None:
        overlay = overlay_of_engines(ode, spice, TOLERANCE)
        assert names(
            Case(spec, spec.network, ode, Record.of(spice.steps), overlay).finding().suspects[0], fault
        )

    ours = best_time(diagnose)
    theirs = best_time(lambda: run_process(["ngspice", "-b", "-n", "-r", "x.raw", "edited.cir"], folder), 2)
    return [size, ours, theirs, ours / theirs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=400, help="how many faults to plant")
    faults = parser.parse_args().faults
    correct_circuits()
    with tempfile.TemporaryDirectory() as name:
        planted_faults(Path(name), faults)
        rows = [speed(Path(name), size) for size in (32, 64, 96)]
    print_table(["Neurons", "Diagnosis (s)", "ngspice (s)", "Ratio (target under 1)"], rows)


if __name__ == "__main__":
    main()
