"""Questions answered by running the engines. Each returns plain data."""
