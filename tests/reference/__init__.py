"""A slow, obvious twin of each kernel, written from its definition."""
