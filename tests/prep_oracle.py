"""PReP as the paper fits it, on every connected pair: projected gradient descent at given visibilities."""

import numpy as np

LEAST_MEMBERSHIP = 2e-50
BETA = 1e-4


def onto_simplex(points, floor):
    """The nearest rows that sum to 1 and have nothing below `floor`."""
    ordered = -np.sort(floor - points, axis=1)
    excess = (ordered.cumsum(axis=1) - (1 - floor * points.shape[1])) / np.arange(1, points.shape[1] + 1)
    shift = excess[np.arange(len(points)), np.maximum((ordered > excess).sum(axis=1), 1) - 1]
    return np.maximum(points - floor - shift[:, None], 0) + floor


def pair_costs(loads, selectivities, memberships, patterns):
    """Each pair's part of the objective, less the prior's value at a corner."""
    mixes = memberships @ patterns
    prior = np.log(memberships).sum(axis=1) - (len(patterns) - 1) * np.log(LEAST_MEMBERSHIP)
    return (np.log(mixes) + selectivities * loads / mixes).sum(axis=1) + (1 - BETA) * prior


def objective(loads, selectivities, memberships, patterns):
    costs = pair_costs(loads, selectivities, memberships, patterns)
    return costs.sum() - (loads > 0).sum(axis=0) @ np.log(selectivities)


def best_corners(loads, selectivities, patterns):
    costs = np.log(patterns).sum(axis=1) + loads @ (selectivities / patterns).T
    return np.maximum(np.eye(len(patterns))[costs.argmin(axis=1)], LEAST_MEMBERSHIP)


def descend(loads, memberships, patterns, floor, rounds=30):
    """The objective after alternating the paper's updates, each with the best of many step sizes."""
    for _ in range(rounds):
        mixes = memberships @ patterns
        selectivities = (loads > 0).sum(axis=0) / (loads / mixes).sum(axis=0)
        slope = (1 / mixes - selectivities * loads / mixes**2) @ patterns.T + (1 - BETA) / memberships
        tries = np.array(
            [
                memberships,
                *(onto_simplex(memberships - size * slope, LEAST_MEMBERSHIP) for size in np.logspace(-4, 2, 7)),
            ]
        )
        costs = np.array([pair_costs(loads, selectivities, each, patterns) for each in tries])
        memberships = tries[costs.argmin(axis=0), np.arange(len(loads))]

        mixes = memberships @ patterns
        slope = memberships.T @ (1 / mixes - selectivities * loads / mixes**2)
        tries = [patterns, *(onto_simplex(patterns - size * slope, floor) for size in np.logspace(-7, -1, 13))]
        patterns = min(tries, key=lambda each: objective(loads, selectivities, memberships, each))
    return objective(loads, selectivities, memberships, patterns)
