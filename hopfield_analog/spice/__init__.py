"""Circuit -> netlist -> ngspice -> Trace, and the PySpice export."""
