"""Sweep GMPP over a grid of settings."""
