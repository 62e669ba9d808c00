"""The 2024 study's published figures, set beside those that gmpp computes.

S. Kunin-Bogoiavlenskii, "Influence of hyperparameters on online aggregation with countable
experts", MIPT, 2024. The figures in published.csv are the author's, from the talk and from
github.com/intsystems/2024-Project-125 (MIT licence). Weights and alphas are spelt as they were run.
"""
