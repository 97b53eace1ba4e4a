"""Speed, memory and full-size checks. Run one as `python -m benchmarks.NAME`."""
