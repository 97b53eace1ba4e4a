"""YAML and data files -> validated Spec."""
