"""Problem -> Network, and outputs -> answer."""
