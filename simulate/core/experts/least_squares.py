"""Minimum-norm least squares for small systems, by Gram–Schmidt with pivoting.

A series needs thousands of tiny fits, and a LAPACK call for each costs ten times the arithmetic.
Each vector is a row of a matrix, padded with zeros to whole lanes.
"""

import math

import numpy as np

from simulate.jit import Compiled, compiled
from simulate.jit.lanes import WIDTH, aligned, fma, load, padded, spread, store, total


class Basis(Compiled):
    """Vectors, and room to write them in an orthonormal basis of their own span."""

    def __init__(self, vectors: np.ndarray) -> None:
        count, self.vectors = len(vectors), vectors
        self.coordinates = aligned(count, padded(count))  # [k, j]: vector j along basis vector k
        self.order = np.zeros(count, np.int64)  # [k]: the vector that became basis vector k
        self.squares = np.zeros(count)  # of each vector's remaining length

    def clear(self, i: int, length: int) -> None:
        for at in range(0, length, WIDTH):
            store(self.vectors, i * self.vectors.shape[1] + at, spread(0.0))

    def dot(self, i: int, j: int, length: int) -> float:
        """Return vectors[i] · vectors[j]."""
        vectors, stride, sums = self.vectors, self.vectors.shape[1], spread(0.0)
        for at in range(0, length, WIDTH):
            sums = fma(load(vectors, i * stride + at), load(vectors, j * stride + at), sums)
        return total(sums)

    def subtract(self, i: int, times: float, j: int, length: int) -> float:
        """Take `times` vectors[j] from vectors[i], and return the square of what is left."""
        vectors, stride, sums = self.vectors, self.vectors.shape[1], spread(0.0)
        for at in range(0, length, WIDTH):
            left = fma(-times, load(vectors, j * stride + at), load(vectors, i * stride + at))
            store(vectors, i * stride + at, left)
            sums = fma(left, left, sums)
        return total(sums)


class System(Compiled):
    """Room for a least-squares problem. `columns.vectors` takes the columns, then the target."""

    def __init__(self, unknowns: int, equations: int) -> None:
        self.columns = Basis(aligned(unknowns + 1, padded(equations)))
        self.rows, self.solution = Basis(self.columns.coordinates), aligned(padded(unknowns + 1))


@compiled
def orthogonalise(space: Basis, count: int, extra: int, length: int, tolerance: float) -> int:
    """Make an orthonormal basis of the first `count` vectors in their place, and return its size.

    The longest remaining vector goes next, until it is shorter than `tolerance` times the first.
    The `extra` vectors that follow those only get their coordinates.
    """
    vectors, coordinates = space.vectors, space.coordinates
    order, squares = space.order, space.squares
    for j in range(count + extra):
        order[j], squares[j] = j, space.dot(j, j, length)
    negligible = 0.0
    for k in range(min(count, length)):
        longest = k
        for other in range(k + 1, count):
            if squares[order[other]] > squares[order[longest]]:
                longest = other
        pivot = order[longest]
        if not squares[pivot] > negligible:
            return k
        order[longest], order[k] = order[k], pivot
        negligible = max(negligible, tolerance**2 * squares[pivot])

        for at in range(0, coordinates.shape[1], WIDTH):
            store(coordinates, k * coordinates.shape[1] + at, spread(0.0))
        coordinates[k, pivot] = math.sqrt(squares[pivot])
        inverse = 1 / coordinates[k, pivot]
        for at in range(pivot * vectors.shape[1], pivot * vectors.shape[1] + length, WIDTH):
            store(vectors, at, load(vectors, at) * inverse)
        for other in range(k + 1, count + extra):
            j = order[other]
            coordinates[k, j] = space.dot(j, pivot, length)
            squares[j] = space.subtract(j, coordinates[k, j], pivot, length)
    return min(count, length)


@compiled
def solve(problem: System, unknowns: int, equations: int, tolerance: float) -> None:
    """Leave in `problem.solution` the shortest x that minimises |columns · x − target|."""
    rank = orthogonalise(problem.columns, unknowns, 1, equations, tolerance)
    # That leaves `rank` independent equations.
    interpolate(problem, unknowns, rank, 0.0)


@compiled
def interpolate(problem: System, unknowns: int, equations: int, tolerance: float) -> bool:
    """Find the shortest x that meets the equations in `rows`, and say if they are independent.

    Each is its coefficients and then its right side. That x lies in their own span.
    """
    rows, right, solution = problem.rows, problem.columns.squares, problem.solution
    for k in range(equations):
        right[k], rows.vectors[k, unknowns] = rows.vectors[k, unknowns], 0.0
    for j in range(len(solution)):
        solution[j] = 0.0
    rank = orthogonalise(rows, equations, 0, unknowns, tolerance)
    for k in range(rank):
        row = rows.order[k]
        along = right[row] / rows.coordinates[k, row]
        for other in range(equations):
            right[other] -= along * rows.coordinates[k, other]
        right[row] = along
    # Björck's order, which makes up for a basis that is not quite orthogonal.
    for k in range(rank - 1, -1, -1):
        vector, present = rows.vectors[rows.order[k]], spread(0.0)
        for at in range(0, unknowns, WIDTH):
            present = fma(load(vector, at), load(solution, at), present)
        lacking = right[rows.order[k]] - total(present)
        for at in range(0, unknowns, WIDTH):
            store(solution, at, fma(lacking, load(vector, at), load(solution, at)))
    return rank == equations
