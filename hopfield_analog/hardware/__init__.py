"""Network -> Circuit, and the imperfections of real parts."""
