"""Writes the rules that topics lack. `proposing.py` has the steps."""
