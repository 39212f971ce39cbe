"""The actions: value in, value out. A package that adds one imports these names."""

from kclone.fields import Kind
from kclone.maskers.declaration import Masker, Option, Setting, choice, whole_number

__all__ = ["Kind", "Masker", "Option", "Setting", "choice", "whole_number"]
