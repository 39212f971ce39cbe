"""Tells the kernel's second reader, in `native/src/guard/`, what the schemas and the rules say of each place."""
