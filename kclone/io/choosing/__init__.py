"""Chooses the records of linked and filtered topics, in a pass over the source before the copy."""
