"""Keeping results: checkpoints while a sweep runs, and the netCDF file at its end."""
