"""The linear assignment problem."""

import numpy as np

from limbwise.arrays import Array


def cheapest_pairs(costs: Array) -> list[tuple[int, int]]:
    """Rows and columns, each used once, with the least sum of costs. All of the rows are used, or of the columns."""
    if len(costs) > costs.shape[1]:
        return sorted((row, column) for column, row in cheapest_pairs(costs.T))
    columns = costs.argmin(1) if costs.size else np.empty(0, int)
    if len(set(columns)) < len(columns):
        from scipy.optimize import linear_sum_assignment  # It takes 0.15 s to import, and one person never needs it.

        columns = linear_sum_assignment(costs)[1]
    return list(enumerate(columns.tolist()))
