"""Checks for tutorial 4."""

from statistics import mean

import numpy as np

from checks.marking import call, close, compare, compare_formula, exercise, number, numbers, require, word

COLLECTION = list | tuple | set | frozenset


@exercise("Exercise 4.1")
def spinners(*answers):
    capped, segment, uniform = (word(answer, ["strong", "weak", "neither"]) for answer in answers)
    require(capped != "strong", "Strong invariance needs every pmf to be symmetric. Look at a corner of 'capped'.")
    require(capped == "weak", "Permute the colours in the bounds of 'capped'. Does the set as a whole change?")
    require(segment == "neither", "'segment' treats green and blue alike. What if you exchange red and green?")
    require(uniform == "strong", "No permutation moves the only pmf of 'uniform'. Give the strongest word that fits.")
    return "A symmetric set is weakly invariant, and a set of symmetric pmfs strongly."


@exercise("Problem 1.1")
def linear(function):
    compare_formula(
        function,
        [(5, 1, 2), (-1, 4, 0.5), (1, 0, 0.3), (2, 7, 7)],
        lambda fa, fb, price: (price - fb) / (fa - fb),
        {lambda fa, fb, price: (price - fa) / (fb - fa): "That is the probability of b, and alpha is that of a."},
        "Solve price = alpha * fa + (1 - alpha) * fb for alpha.",
    )
    return "On two outcomes, one price fixes a precise prevision."


@exercise("Problem 1.2")
def decomposition(function):
    mistakes = {
        lambda fa, fb: (fb, fa - fb): "That is the form with the indicator of a. Give the one with b.",
        lambda fa, fb: (fa, fb): "The constant is paid at b too, so the multiple only makes up the difference.",
        lambda fa, fb: (fa, fa - fb): "The multiple has the wrong sign.",
    }
    hint = "The constant alone must give fa, and the constant plus the multiple must give fb."
    compare_formula(function, [(2, 7), (3, -1), (4, 4)], lambda fa, fb: (fa, fb - fa), mistakes, hint)
    return "In one of the two forms the multiple is not negative, and part 3 needs that."


@exercise("Problem 1.3")
def linear_vacuous(function):
    mistakes = {
        lambda la, lb: (1 - la - lb, la / (la + lb)): "Here epsilon weighs the precise part, not the vacuous one.",
        lambda la, lb: (la + lb, la): "The lower probability of a is epsilon times alpha, and not alpha itself.",
        lambda la, lb: (la + lb, lb / (la + lb)): "Your alpha belongs to b, and should belong to a.",
    }
    hint = "Put the indicator of a into the mixture, then that of b, and solve the two equations."
    cases = [(0.1, 0.3), (0.5, 0.2), (0.25, 0.75), (0, 0.4)]
    compare_formula(function, cases, lambda la, lb: (la + lb, la / (la + lb)), mistakes, hint)
    vacuous = "The vacuous model has epsilon 0, and you may return any alpha from 0 to 1."
    epsilon, alpha = call(function, (0, 0), 2, vacuous)
    require(close(epsilon, 0) and 0 <= alpha <= 1, vacuous)
    return "So two numbers describe every coherent model on two outcomes."


@exercise("Problem 2.1 and 2.2")
def group(permutations, atoms):
    require(
        isinstance(permutations, COLLECTION) and all(isinstance(p, dict) for p in permutations),
        'Give the permutations as a list of dicts, each of the form {"a": image of a, "b": image of b}.',
    )
    for p in permutations:
        require(set(p) == {"a", "b"}, f"{p} must give an image to 'a' and to 'b', and to nothing else.")
        require(sorted(map(str, p.values())) == ["a", "b"], f"{p} is no permutation: it must reach both outcomes.")
    require({"a": "a", "b": "b"} in permutations, "Every monoid holds the identity, which moves nothing.")
    require({"a": "b", "b": "a"} in permutations, "A permutation that moves the outcomes is missing.")
    require(
        isinstance(atoms, COLLECTION) and all(isinstance(atom, COLLECTION) for atom in atoms),
        "Give the atoms as a list of sets of outcomes.",
    )
    require(all(atoms), "The empty set is invariant, but it does not count as an atom.")
    require(all(len(atom) > 1 for atom in atoms), "The exchange moves a single outcome, so that set is not invariant.")
    require([sorted(map(str, atom)) for atom in atoms] == [["a", "b"]], "Each outcome lies in exactly one atom.")
    return "There is one atom, so the fundamental theorem will leave no freedom."


@exercise("Problem 2.3 and 2.4")
def invariant(alpha, weak, strong):
    compare(number(alpha), 0.5, {}, "For alpha: weak invariance gives a and b the same lower probability.")
    compare(
        numbers(weak, 2),
        (0, 1),
        {
            (1, 1): "Weak invariance does not force precision. Is the vacuous model its own mirror image?",
            (0, 0): "Ignorance is not the only weakly invariant model. Try the fair coin.",
            (0, 0.5): "It is each lower probability that is at most 1/2. Epsilon is their sum.",
        },
        "For weak invariance: does exchanging the payoffs change their mean, or their minimum?",
    )
    compare(
        numbers((strong, strong) if np.isscalar(strong) else strong, 2),
        (1, 1),
        {(0, 0): "Epsilon 0 is the vacuous model, which would not swap a bet on a for a bet on b."},
        "For strong invariance, the gamble (1, -1) needs the lower prevision 0. Which epsilon gives that?",
    )
    return "There are many ways to know equally little about both sides, and one way to know that they are alike."


def _die(vacuous_part, weigh=lambda epsilon, alpha: (epsilon, alpha)):
    def lower(f, *weights):
        epsilon, alpha = weigh(*weights)
        odd, even = mean([f[1], f[3], f[5]]), mean([f[2], f[4], f[6]])
        return epsilon * (alpha * odd + (1 - alpha) * even) + (1 - epsilon) * vacuous_part(f, (odd, even))

    return lower


@exercise("Problem 3.1")
def die(function):
    def worst_atom(f, means):
        return min(means)

    gambles = [dict(enumerate(row, 1)) for row in [(1, 2, 3, 4, 5, 6), (9, -3, 0, 2, 6, -5), (0, 0, 3, 0, 0, 12)]]
    mistakes = {
        _die(lambda f, means: min(f.values())): "The minimum is over the atoms' means, and not over single faces.",
        _die(lambda f, means: min(f)): "min(f) is the least key of the dict. Take the least of the atoms' means.",
        _die(lambda f, means: max(means)): "That is the upper prevision.",
        _die(worst_atom, lambda e, a: (e, 1 - a)): "Alpha belongs to the odd faces.",
        _die(worst_atom, lambda e, a: (1 - e, a)): "Epsilon weighs the precise part, as in Problem 1.",
    }
    cases = [(f, *weights) for f in gambles for weights in [(0.75, 0.2), (0, 0.5), (1, 0.6)]]
    hint = "Take the mean of f over each atom, and price that pair of means as in Problem 1."
    compare_formula(function, cases, _die(worst_atom), mistakes, hint)
    return "The die is a coin with the sides odd and even, and is uniform within each."


@exercise("Problem 3.2")
def precise_die(function):
    mistakes = {
        lambda alpha: [alpha, 1 - alpha] * 3: "The masses add up to 3. Each atom shares its mass among its faces.",
        lambda alpha: [(1 - alpha) / 3, alpha / 3] * 3: "Alpha belongs to the odd faces, and face 1 comes first.",
        lambda alpha: [alpha / 3] * 3 + [(1 - alpha) / 3] * 3: "List the faces in the order 1 to 6, not by atom.",
        lambda alpha: [1 / 6] * 6: "The fair die is only one of them. Nothing makes odd as likely as even.",
    }
    hint = "The odd faces have equal masses, which add up to alpha."
    compare_formula(function, [(0.3,), (0.9,), (0,)], lambda alpha: [alpha / 3, (1 - alpha) / 3] * 3, mistakes, hint)
    return "These are the models of part 1 with epsilon = 1."
