"""Plots, schematics and reports, drawn from results."""
