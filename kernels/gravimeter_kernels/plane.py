"""Exact local outlier factors of points in a plane, with a k-d tree to find the neighbours."""

import math

import numpy as np

from gravimeter_kernels.compiler import entry, inner
from gravimeter_kernels.records import Floats, Ints

LEAF = 12  # points
DEPTH = 128  # of the stacks: two entries for each level of a balanced tree
SLACK = 1 + 1e-14  # squares that differ by less may have one root, and then they are a tie


@entry
def score_points(points: Floats, weights: Ints, k: int, scores: Floats) -> None:
    """Score distinct (x, y) rows, each of which stands for `weights` equal points."""
    n = len(points)
    order, axes = np.empty(n, np.int64), np.empty(n, np.int64)
    stack = np.empty((DEPTH, 2), np.int64)
    _build_tree(points, order, axes, stack)
    placed, weight = np.empty((n, 2)), np.empty(n, np.int64)
    for i in range(n):
        placed[i, 0], placed[i, 1] = points[order[i], 0], points[order[i], 1]
        weight[i] = weights[order[i]]

    radius, density, nearest, gaps = np.empty(n), np.empty(n), np.empty(k + 1), np.empty(DEPTH)
    firsts, neighbours = np.empty(n + 1, np.int64), np.empty(n * (k + 2), np.int64)
    firsts[0] = 0
    for i in range(n):
        if firsts[i] + n > len(neighbours):  # ties can give a point any number of neighbours
            grown = np.empty(2 * len(neighbours), np.int64)
            for j in range(firsts[i]):
                grown[j] = neighbours[j]
            neighbours = grown
        found = neighbours[firsts[i] :]
        radius[i], count = _search(i, placed, weight, axes, nearest, stack, gaps, found)
        firsts[i + 1] = firsts[i] + count

    # A neighbourhood lists its own point too, which counts once less than its weight.
    for i in range(n):
        members, reach = -1, -radius[i]
        for j in neighbours[firsts[i] : firsts[i + 1]]:
            members += weight[j]
            reach += weight[j] * max(radius[j], math.sqrt(_squared_distance(placed, i, j)))
        density[i] = members / reach if radius[i] else np.inf
    for i in range(n):
        members, around = -1, 0.0
        for j in neighbours[firsts[i] : firsts[i + 1]]:
            members += weight[j]
            around += (weight[j] - (j == i)) * density[j]
        scores[order[i]] = around / members / density[i] if radius[i] else 1.0


@inner
def _squared_distance(points: Floats, i: int, j: int) -> float:
    dx, dy = points[i, 0] - points[j, 0], points[i, 1] - points[j, 1]
    return float(dx * dx + dy * dy)


@inner
def _build_tree(points: Floats, order: Ints, axes: Ints, stack: Ints) -> None:
    """Order the points so that each range's middle point splits it along its wider axis."""
    for i in range(len(points)):
        order[i] = i
    stack[0, 0], stack[0, 1], depth = 0, len(points), 1
    while depth:
        depth -= 1
        low, high = stack[depth, 0], stack[depth, 1]
        if high - low <= LEAF:
            continue
        middle = (low + high) // 2
        axes[middle] = _extent(points, order[low:high], 1) > _extent(points, order[low:high], 0)
        _select(points, axes[middle], order, low, high - 1, middle)
        stack[depth, 1], stack[depth + 1, 0], stack[depth + 1, 1] = middle, middle + 1, high
        depth += 2


@inner
def _extent(points: Floats, chosen: Ints, axis: int) -> float:
    low, high = np.inf, -np.inf
    for i in chosen:
        low, high = min(low, points[i, axis]), max(high, points[i, axis])
    return high - low


@inner
def _select(points: Floats, axis: int, order: Ints, low: int, high: int, place: int) -> None:
    """Hoare's selection: nothing before `place` is greater along `axis`, nothing after it less."""
    while low < high:
        pivot, left, right = points[order[place], axis], low, high
        while left <= right:
            while points[order[left], axis] < pivot:
                left += 1
            while points[order[right], axis] > pivot:
                right -= 1
            if left <= right:
                order[left], order[right] = order[right], order[left]
                left, right = left + 1, right - 1
        if right < place:
            low = left
        if place < left:
            high = right


@inner
def _search(
    i: int,
    points: Floats,
    weight: Ints,
    axes: Ints,
    nearest: Floats,
    stack: Ints,
    gaps: Floats,
    found: Ints,
) -> tuple[float, int]:
    """List the points within point i's k-distance. Return that distance and their number."""
    k, count = len(nearest) - 1, 0
    for place in range(k + 1):  # the least squares so far, the greatest first
        nearest[place] = np.inf if place < k else 0.0
    stack[0, 0], stack[0, 1], gaps[0], depth = 0, len(points), 0.0, 1
    while depth:
        depth -= 1
        low, high = stack[depth, 0], stack[depth, 1]
        if gaps[depth] > nearest[0] * SLACK:
            continue
        while high - low > LEAF:  # go down the near side; the far side and the middle wait
            middle = (low + high) // 2
            gap = points[i, axes[middle]] - points[middle, axes[middle]]
            stack[depth, 0], stack[depth, 1] = (middle + 1, high) if gap < 0 else (low, middle)
            stack[depth + 1, 0], stack[depth + 1, 1] = middle, middle + 1
            gaps[depth] = gaps[depth + 1] = gap * gap
            low, high = (low, middle) if gap < 0 else (middle + 1, high)
            depth += 2
        for j in range(low, high):
            square = _squared_distance(points, i, j)
            if square <= nearest[0] * SLACK:
                found[count] = j
                count += 1
                for _ in range(min(weight[j] - (j == i), k)):
                    for place in range(k):  # an insertion without branches
                        nearest[place] = min(nearest[place], max(nearest[place + 1], square))
    radius, inside = math.sqrt(nearest[0]), 0
    for j in found[:count]:
        found[inside] = j
        inside += math.sqrt(_squared_distance(points, i, j)) <= radius
    return radius, inside
