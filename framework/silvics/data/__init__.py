"""Frames and files become one encoded table."""
