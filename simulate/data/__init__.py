"""Read a user's own series, from a file as people really save it or from a DataFrame."""

from simulate.data.series import UserSeries, read_many, read_series
from simulate.data.sources import SHIPPED

__all__ = ["SHIPPED", "UserSeries", "read_many", "read_series"]
