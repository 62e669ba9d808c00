"""`auto`: groups of experts that need no tuning, and one master over all their forecasts."""
