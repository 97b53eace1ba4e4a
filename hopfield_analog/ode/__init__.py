"""Network -> Trace: SciPy for one run, a compiled kernel for many."""
