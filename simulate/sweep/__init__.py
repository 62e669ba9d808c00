"""The sweep: cutting a study into blocks, and computing them on Dask workers."""
