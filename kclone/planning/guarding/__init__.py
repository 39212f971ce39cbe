"""The guard's half of the first pass."""
