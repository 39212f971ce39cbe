"""Carries out a Plan."""
