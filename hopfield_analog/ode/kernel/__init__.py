"""The compiled integrator behind `ode.many`: eight runs side by side in each thread's vector registers."""
