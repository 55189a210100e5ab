"""Trains the built-in detector; docs/training.md is the manual."""
