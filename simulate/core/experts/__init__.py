"""The experts: how each is fitted on its window, and how it forecasts."""
