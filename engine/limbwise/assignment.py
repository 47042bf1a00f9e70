"""The linear assignment problem, where a row or a column may stay unpaired."""

from itertools import permutations

import numpy as np

from limbwise.arrays import Array

_FEW = 5


def cheapest_pairs(costs: Array, limit: float) -> list[tuple[int, int]]:
    """The pairs of a row and a column, each used once, that save the most against a cost of `limit` a pair."""
    savings = np.maximum(limit - costs, 0)
    rows, columns = np.flatnonzero(savings.any(1)), np.flatnonzero(savings.any(0))
    if len(rows) > len(columns):
        return sorted((row, column) for column, row in cheapest_pairs(costs.T, limit))
    own = savings[np.ix_(rows, columns)]
    if len(columns) <= _FEW:  # Trying every order takes far less time than importing SciPy.
        orders = np.array(list(permutations(range(len(columns)), len(rows))), int)
        best = orders[own[np.arange(len(rows)), orders].sum(1).argmax()]
    else:
        from scipy.optimize import linear_sum_assignment

        best = linear_sum_assignment(own, maximize=True)[1]
    return [
        (row, column) for row, column in zip(rows.tolist(), columns[best].tolist(), strict=True) if savings[row, column]
    ]
