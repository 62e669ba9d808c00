"""Compiling the core with Numba. With NUMBA_DISABLE_JIT=1, all of it runs as plain Python.

kernels     the decorators, and where machine code is kept
linking     how functions are compiled only as part of a kernel
objects     classes whose methods are compiled
lanes       explicit vectors, and sums that a plain loop may vectorise
elementary  exp and log that vectorise
"""

from simulate.jit.kernels import ENABLED, compiled, inlined, kernel
from simulate.jit.objects import Compiled

__all__ = ["ENABLED", "Compiled", "compiled", "inlined", "kernel"]
