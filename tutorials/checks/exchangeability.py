"""Checks for tutorial 5."""

from math import comb, factorial, prod

from checks.marking import compare, compare_bounds, compare_formula, exercise, number

SAMPLES = [(5, 1), (3, 2), (10, 7), (4, 0), (6, 6)]
THETAS = [{"a": 0.2, "b": 0.8}, {"a": 0.5, "b": 0.3, "c": 0.2}]


@exercise("Problem 4.1")
def succession(likelihoods, next_success):
    mistakes = {
        lambda n, s: (1 / comb(n + 1, s), 1 / comb(n + 1, s + 1)): "The two urns are the other way round.",
        lambda n, s: (1 / comb(n, s),) * 2: "Count the orders of the whole urn, and not those of the sample.",
        lambda n, s: (comb(n + 1, s + 1), comb(n + 1, s)): "Those are numbers of orders. How likely is one order?",
        lambda n, s: ((s + 1) / (n + 1), (n - s + 1) / (n + 1)): (
            "That is the chance of your counts in any order. It leads to the same posterior, but give the chance of "
            "your one sequence."
        ),
    }
    hint = "How many orders has an urn of n + 1 balls, and how many of them begin with your sequence?"
    compare_formula(likelihoods, SAMPLES, lambda n, s: (1 / comb(n + 1, s + 1), 1 / comb(n + 1, s)), mistakes, hint)

    def bayes(weights):
        def posterior(n, s, sigma, phi):
            success, failure = weights(n, s)
            return success * sigma / (success * sigma + failure * phi)

        return posterior

    right = bayes(lambda n, s: (s + 1, n - s + 1))
    mistakes = {
        bayes(lambda n, s: (1, 1)): "You left out the likelihoods, and they differ between the two urns.",
        bayes(lambda n, s: (n - s + 1, s + 1)): "Each prior mass has the other urn's likelihood.",
        bayes(lambda n, s: (s, n - s)): "The urn also holds the ball that is still to be drawn.",
        lambda *case: 1 - right(*case): "That is the probability of a failure.",
    }
    cases = [(n, s, *masses) for n, s in SAMPLES for masses in [(0.1, 0.3), (0.25, 0.05)]]
    compare_formula(next_success, cases, right, mistakes, "Multiply each prior mass by its likelihood, and normalise.")
    return "Only the ratio of the likelihoods matters, and it is s + 1 to n - s + 1."


@exercise("Problem 4.2")
def laplace_and_ignorance(laplace, vacuous):
    mistakes = {
        lambda n, s: s / n: "That is the observed frequency, which takes no account of the prior.",
        lambda n, s: 0.5: "Equal priors do not give equal posteriors, since the likelihoods differ.",
        lambda n, s: (s + 1) / (n + 1): "Add up both terms of the denominator again.",
    }
    compare_formula(laplace, SAMPLES, lambda n, s: (s + 1) / (n + 2), mistakes, "Cancel sigma against phi in part 1.")
    mistakes = {
        (5 / 6, 5 / 6): "That is the uniform prior. A vacuous prior allows every pmf on the urns.",
        (9 / 11, 10 / 11): "Those are the proportions in the two urns. But only one ball is left to draw.",
        (0.75, 11 / 12): "That is the IDMM, which allows far fewer priors than the vacuous model does.",
    }
    compare_bounds(vacuous, (0, 1), mistakes, "For the vacuous prior, let sigma or phi be zero in part 1.")
    return "The uniform prior learns, but claims to know a lot. The vacuous prior claims nothing, and never learns."


def _orders(m):
    return factorial(sum(m.values())) / prod(map(factorial, m.values()))


def _one_order(m, theta):
    return prod(theta[z] ** count for z, count in m.items())


def _all_orders(m, theta):
    return _orders(m) * _one_order(m, theta)


def _counts(x, theta):
    return {z: x.count(z) for z in theta}


@exercise("Problem 5.1")
def sequences(function):
    mistakes = {
        lambda x, theta: _all_orders(_counts(x, theta), theta): "That counts every order, and x is only one.",
        lambda x, theta: sum(theta[z] for z in x): "The masses of independent draws multiply.",
        lambda x, theta: prod(theta[z] for z in set(x)): "A category gives a factor each time that it is drawn.",
    }
    cases = [(tuple("aba"), THETAS[0]), (tuple("b"), THETAS[0]), (tuple("cabac"), THETAS[1]), (tuple("cc"), THETAS[1])]
    hint = "The draws are independent, and each has the mass that theta gives its category."
    compare_formula(function, cases, lambda x, theta: _one_order(_counts(x, theta), theta), mistakes, hint)
    return "The mass does not depend on the order, which is the key to part 2."


@exercise("Problem 5.2")
def count_vectors(function):
    mistakes = {
        _one_order: "That is the mass of one sequence. How many sequences have these counts?",
        lambda m, theta: _one_order(m, theta) / _orders(m): "Multiply by the size of the atom, and do not divide.",
        lambda m, theta: _one_order(m, theta) * factorial(sum(m.values())): (
            "Exchanging two draws of one category gives no new sequence, so n! counts too many."
        ),
    }
    counts = [{"a": 2, "b": 1}, {"a": 0, "b": 4}, {"a": 2, "b": 1, "c": 2}, {"a": 1, "b": 3, "c": 0}]
    hint = "Add up the masses of all the sequences with these counts, for any number of categories."
    compare_formula(function, [(m, THETAS[len(m) - 2]) for m in counts], _all_orders, mistakes, hint)
    return "This is the multinomial distribution, and it is the Q of the representation theorem."


@exercise("Problem 5.3")
def unknown_coin(answer):
    mistakes = {
        5: "That is the upper prevision.",
        13 / 4: "You took the worst coin for each prize. One coin decides both, so take the minimum last.",
        69 / 16: "You averaged the two coins. Nothing says how likely each is.",
        11 / 8: "Exactly one head can come in three orders.",
    }
    compare(number(answer), 29 / 8, mistakes, "Find the expectation for each coin from part 2, and then apply R.")
    return "In general, Q(g) is R applied to CoMn(g | theta) as a gamble on theta."


@exercise("Exercise 5.1")
def unseen(bounds):
    mistakes = {
        (0, 0): "Never seen is not impossible. The hidden observations might be yellow.",
        (0, 1 / 4): "The hidden observations count in the denominator too.",
        (0, 1 / 9): "That has s = 1.",
        (0, 1): "Those are the bounds before any data.",
    }
    compare_bounds(bounds, (0, 0.2), mistakes, "Let none of the hidden observations be yellow, and then all.")
    return "The other colours never enter the formula, so you need not know them."


@exercise("Exercise 5.2")
def non_smokers(bounds):
    mistakes = {
        (2 / 122, 4 / 122): "That is for being a non-smoker and ill. Condition on not smoking.",
        (2 / 60, 4 / 60): "The hidden observations count in the denominator too.",
        (9 / 62, 11 / 62): "Those are the smokers.",
        (11 / 122, 13 / 122): "That is the risk of anyone, smoker or not.",
        (2 / 13, 4 / 13): "That is the chance of not smoking, given the disease. Turn the condition round.",
    }
    compare_bounds(bounds, (2 / 62, 4 / 62), mistakes, "Apply the IDMM to the non-smokers alone.")
    return "The whole interval lies below that of the smokers."
