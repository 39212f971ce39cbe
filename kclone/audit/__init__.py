"""Reads a copy back. Verify also checks it against the source, and needs no secret."""
