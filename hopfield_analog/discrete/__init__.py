"""The sign-threshold model: s <- sign(W s + b)."""
