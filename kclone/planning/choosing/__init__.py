"""Plans links, conditions and erasure lists, and makes their choice in the first pass."""
