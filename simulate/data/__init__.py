"""Read a user's own series, from a file as people really save it or from a DataFrame."""

from simulate.data.series import UserSeries, read_series

__all__ = ["UserSeries", "read_series"]
