"""Protobuf, through dynamic messages."""
