"""Study files: which cells to compute."""
