"""Reads from records what decides whether they are copied: ids, conditions and erasure lists."""
