"""The values of `world`: names for the harder series, so that they fit on one axis."""

_MILD_AND_STRONG = {
    "drift": (0.05, 0.3),
    "transition": (20, 100),
    "novelty": (0.3, 1.0),
    "tails": (5.0, 2.5),
    "outliers": (0.01, 0.05),
    "curvature": (0.1, 0.5),
}

WORLDS: dict[str, dict[str, float]] = {"plain": {}} | {
    f"{degree}_{name}": {name: value}
    for name, values in _MILD_AND_STRONG.items()
    for degree, value in zip(("mild", "strong"), values, strict=True)
}
