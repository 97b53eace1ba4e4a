"""The methods behind `analyze`: roots, proofs, stability, basins and tangent vectors."""
