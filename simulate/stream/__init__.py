"""Forecasting a series with no tuning, row by row or all at once, on the sweep's own kernels.

masters     adaptive masters with no horizon, over regressions or over other forecasts
outliers    what is learned from a response far outside all earlier ones
ensemble    windows and rates, aggregated in turn with the baselines
forecaster  rows as users hold them: named features, gaps and mistakes
table       a whole file or DataFrame, and its errors beside the baselines'
"""
