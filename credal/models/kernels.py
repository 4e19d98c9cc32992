"""The closed forms, compiled. Each fills `values`, with NaN where rounding leaves an answer in doubt."""

import math

import numpy as np

from credal.models.filling import SURE
from credal.solvers.arrays import Array
from credal.solvers.compiler import kernel, step

LANES = 64
"""So many gambles or models go through a loop side by side, which lets it vectorise."""
NARROW = 32
"""Up to this many outcomes, comparing all pairs of payoffs beats selecting among them."""
_MAGNITUDE = 2**63 - 1


@step
def _side_by_side(rows: Array, block: Array) -> None:
    for n in range(len(rows)):
        for j in range(rows.shape[1]):
            block[j, n] = rows[n, j]


@step
def _poured(left: float, base: float, width: float, error: float) -> tuple[float, float]:
    """An outcome's mass, and by how much its possible error exceeds what that mass allows."""
    mass = base + min(max(left, 0.0), width)
    return mass, (min(error, width) if (left > -error) & (left < width + error) else 0.0) - SURE * mass


@kernel
def fill(
    base: Array, widths: Array, budget: Array, spare: Array, unit: Array, error: Array, gambles: Array, values: Array
) -> None:
    """One `Filling`, many gambles."""
    if gambles.shape[1] <= NARROW:
        _fill_by_pairs(base[0], widths[0], budget[0], spare[0], error[0], gambles, values)
    else:
        _fill_by_selection(base[0], widths[0], budget[0], spare[0], error[0], gambles, values)
    values /= unit[0]


@kernel
def _fill_by_pairs(
    base: Array, widths: Array, budget: float, spare: float, error: float, gambles: Array, values: Array
) -> None:
    width = len(base)
    block, used = np.zeros((width, LANES)), np.empty(LANES)
    totals, doubts, least = np.empty(LANES), np.empty(LANES), np.empty(LANES)
    for start in range(0, len(gambles), LANES):
        part = gambles[start : start + LANES]
        _side_by_side(part, block)
        totals[:], doubts[:], least[:] = 0.0, 0.0, math.inf
        for j in range(width):
            used[:] = 0.0
            for i in range(j):
                other = widths[i]
                for n in range(LANES):
                    used[n] += other if block[i, n] <= block[j, n] else 0.0
            for i in range(j + 1, width):
                other = widths[i]
                for n in range(LANES):
                    used[n] += other if block[i, n] < block[j, n] else 0.0
            own_base, own_width = base[j], widths[j]
            for n in range(LANES):
                mass, doubt = _poured(budget - used[n], own_base, own_width, error)
                totals[n] += mass * block[j, n]
                doubts[n] += doubt * abs(block[j, n])
                least[n] = min(least[n], block[j, n])
        for n in range(len(part)):
            values[start + n] = math.nan if doubts[n] > 0 else totals[n] + spare * least[n]


@kernel
def _fill_by_selection(
    base: Array, widths: Array, budget: float, spare: float, error: float, gambles: Array, values: Array
) -> None:
    """Find the payoff at which the budget runs out, in expected linear time (Balas and Zemel, 1980)."""
    payoffs, room, state = np.empty(len(base)), np.empty(len(base)), 1
    for n in range(len(gambles)):
        gamble, count, left = gambles[n], len(base), budget
        for j in range(count):
            payoffs[j], room[j] = gamble[j], widths[j]
        while True:
            state = (state * 1103515245 + 12345) & 0x7FFFFFFF
            cut, below, tied = payoffs[(state * count) >> 31], 0.0, 0.0
            for j in range(count):
                below += room[j] if payoffs[j] < cut else 0.0
                tied += room[j] if payoffs[j] == cut else 0.0
            if below <= left <= below + tied:
                break
            side, kept = (-1.0 if left < below else 1.0), 0
            for j in range(np.uintp(count)):
                payoff = payoffs[j]
                payoffs[np.uintp(kept)], room[np.uintp(kept)] = payoff, room[j]
                kept += side * payoff > side * cut
            if not kept:
                break
            count, left = kept, (left if side < 0 else left - (below + tied))
        poured = min(left - below, tied)
        total, size = poured * cut, poured * abs(cut)
        for j in range(len(base)):
            mass = base[j] + (widths[j] if gamble[j] < cut else 0.0)
            total += mass * gamble[j]
            size += mass * abs(gamble[j])
        reach = abs(cut) if error < poured < tied - error else np.abs(gamble).max()
        values[n] = math.nan if error * reach > SURE * size else total + (spare * gamble.min() if spare else 0.0)


@kernel
def fill_in_order(
    base: Array,
    widths: Array,
    budget: Array,
    spare: Array,
    unit: Array,
    error: Array,
    order: Array,
    payoffs: Array,
    values: Array,
) -> None:
    """A `Filling` of many models, and gambles that are sorted already."""
    bases, rooms = np.zeros((base.shape[1], LANES)), np.zeros((base.shape[1], LANES))
    left, totals, doubts = np.empty(LANES), np.empty(LANES), np.empty(LANES)
    for start in range(0, len(base), LANES):
        at = slice(start, start + LANES)
        budgets, spares, units, errors, found = budget[at], spare[at], unit[at], error[at], values[at]
        _side_by_side(base[at], bases)
        _side_by_side(widths[at], rooms)
        for g in range(len(order)):
            for n in range(len(budgets)):
                left[n], totals[n], doubts[n] = budgets[n], spares[n] * payoffs[g, 0], 0.0
            for position in range(order.shape[1]):
                own_base, own_width, payoff = bases[order[g, position]], rooms[order[g, position]], payoffs[g, position]
                for n in range(len(budgets) if payoff else 0):
                    mass, doubt = _poured(left[n], own_base[n], own_width[n], errors[n])
                    totals[n] += mass * payoff
                    doubts[n] += doubt * abs(payoff)
                for n in range(len(budgets)):
                    left[n] -= own_width[n]
            for n in range(len(budgets)):
                found[n, g] = math.nan if doubts[n] > 0 else totals[n] / units[n]


@kernel
def window_minima(outcomes: Array, starts: Array, stops: Array, masses: Array, gambles: Array, values: Array) -> None:
    """Weighted minima over windows of `outcomes` whose ends never move back, in linear time (van Herk, 1992)."""
    lanes = min(LANES, len(gambles))
    block, tails = np.zeros((gambles.shape[1], lanes)), np.empty(((stops - starts).max() + 1, lanes))
    head, totals = np.empty(lanes), np.empty(lanes)
    for first in range(0, len(gambles), LANES):
        part = gambles[first : first + LANES]
        _side_by_side(part, block)
        totals[:], tails[0] = 0.0, math.inf
        # tails[i] is the minimum over the i positions before `middle`, and `head` over those from there to `reached`.
        middle = reached = 0
        for window in range(len(masses)):
            if stops[window] == starts[window] + 1:
                payoffs, mass = block[outcomes[starts[window]]], masses[window]
                for n in range(lanes):
                    totals[n] += mass * payoffs[n]
                continue
            if starts[window] >= middle:
                middle = reached = stops[window]
                head[:] = math.inf
                for i in range(middle - starts[window]):
                    before, after, payoffs = tails[i], tails[i + 1], block[outcomes[middle - 1 - i]]
                    for n in range(lanes):
                        after[n] = min(before[n], payoffs[n])
            for position in range(reached, stops[window]):
                payoffs = block[outcomes[position]]
                for n in range(lanes):
                    head[n] = min(head[n], payoffs[n])
            reached, tail, mass = stops[window], tails[middle - starts[window]], masses[window]
            for n in range(lanes):
                totals[n] += mass * min(tail[n], head[n])
        values[first : first + len(part)] = totals[: len(part)]


@kernel
def choquet(capacity: Array, conjugate: Array, gambles: Array, values: Array) -> None:
    """The Choquet integral against a table: of gains against the capacity, and of losses against its conjugate."""
    width = gambles.shape[1]
    block, better, totals = np.zeros((width, LANES)), np.empty(LANES, np.int64), np.empty(LANES)
    for start in range(0, len(gambles), LANES):
        part = gambles[start : start + LANES]
        _side_by_side(part, block)
        totals[:] = 0.0
        for j in range(width):
            better[:] = 0
            for i in range(width):
                for n in range(LANES):
                    better[n] |= np.int64((block[i, n] > block[j, n]) | ((block[i, n] == block[j, n]) & (i > j))) << i
            for n in range(LANES):
                above, below = np.uintp(better[n]), np.uintp(len(capacity) - 1 - better[n])
                gain = capacity[above ^ np.uintp(1 << j)] - capacity[above]
                loss = conjugate[below] - conjugate[below ^ np.uintp(1 << j)]
                totals[n] += max(block[j, n], 0.0) * gain + min(block[j, n], 0.0) * loss
        values[start : start + len(part)] = totals[: len(part)]


@kernel
def contaminated(masses: Array, gambles: Array, values: Array) -> None:
    """An expectation, with one mass more for the least payoff."""
    bits, keys = gambles.view(np.int64), np.empty(len(gambles), np.int64)
    for n in range(len(gambles)):
        total, least = 0.0, _MAGNITUDE
        for j in range(gambles.shape[1]):
            total += masses[j] * gambles[n, j]
            # A minimum of floats does not vectorise. These integers have the same order, and the map undoes itself.
            least = min(least, bits[n, j] ^ ((bits[n, j] >> 63) & _MAGNITUDE))
        values[n], keys[n] = total, least ^ ((least >> 63) & _MAGNITUDE)
    values += masses[-1] * keys.view(np.float64)
