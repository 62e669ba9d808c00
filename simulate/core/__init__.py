"""The numerical core: series, experts, masters and metrics. It knows no Dask or files."""
