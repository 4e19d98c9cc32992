"""Choosing among options: the public functions."""

from fractions import Fraction
from typing import Any, Literal, NamedTuple, get_args, overload

import numpy as np

from credal.core.model import BeliefModel
from credal.core.numbers import Numbers, present, show
from credal.core.stack import ModelStack
from credal.decisions import criteria, mixtures, pointwise, stacks
from credal.decisions.contest import Contest
from credal.decisions.options import as_options
from credal.decisions.reasons import Reasons, alone
from credal.decisions.results import Choice, MaximinMixture
from credal.errors import CredalError
from credal.solvers.arrays import Array, require_room, zeros
from credal.solvers.progress import track

Criterion = Literal["gamma_maximin", "gamma_maximax", "hurwicz", "interval_dominance", "maximality", "e_admissibility"]

_LOWER, _UPPER = Fraction(0), Fraction(1)
_WEIGHTS = {
    "gamma_maximin": (_LOWER, _LOWER),
    "gamma_maximax": (_UPPER, _UPPER),
    "interval_dominance": (_UPPER, _LOWER),
}


class _Rule(NamedTuple):
    """A criterion, the weights of its scores if it has any, and the tolerance of the user's `optimism`."""

    name: str
    weights: criteria.Weights | None
    tolerance: float = 0.0


@overload
def decide(model: BeliefModel, options: Any, criterion: Criterion = ..., *, optimism: Any = ...) -> list[Any]: ...
@overload
def decide(model: ModelStack, options: Any, criterion: Criterion = ..., *, optimism: Any = ...) -> Array: ...
def decide(
    model: BeliefModel | ModelStack, options: Any, criterion: Criterion = "maximality", *, optimism: Any = None
) -> list[Any] | Array:
    """The optimal options, in the order given (Troffaes, 2007).

    Ties are kept. An option that another beats or equals in every outcome, and beats in one, is never optimal. After
    conditioning, only the outcomes inside the event count.

    Parameters
    ----------
    model : BeliefModel or ModelStack
    options : dict, DataFrame, array of shape (n, k), or decision tree
        The gamble that each option pays. More is better.
    criterion : str
        "gamma_maximin", "gamma_maximax" and "hurwicz" keep the greatest lower prevision, upper prevision, and weighted
        mean of both. "interval_dominance" drops an option whose upper prevision is below another's lower one, and
        "maximality" one that another beats under every pmf. "e_admissibility" keeps those that are best under some pmf.
    optimism : number from 0 to 1
        For "hurwicz", the weight on the upper prevision.

    Returns
    -------
    list or ndarray
        Keys of a dict, index labels of a DataFrame, row numbers of an array, or strategies of a tree. For a stack, a
        mask of shape (instances, options).

    Examples
    --------
    >>> import credal as cr
    >>> model = cr.CredalSet(["sun", "rain"], [[0.4, 0.6], [0.7, 0.3]])
    >>> options = {"beach": [10, 0], "museum": [2, 8], "home": [4.5, 4.5], "bus": [3, 5]}
    >>> cr.decide(model, options), cr.decide(model, options, "gamma_maximin")
    (['beach', 'museum', 'home'], ['home'])
    """
    rule = _rule(criterion, optimism)
    if isinstance(model, ModelStack):
        return _decide_all(model, as_options(model.space, options)[1], rule)
    labels, payoffs = as_options(_one(model, "decide").space, options)
    return [labels[i] for i in _judge(model, payoffs, rule).optimal.tolist()]


def explain_decision(
    model: BeliefModel, options: Any, criterion: Criterion = "maximality", *, optimism: Any = None
) -> Choice:
    """As `decide`, with the option or the mixture that beats each rejected option (Troffaes, 2007).

    Examples
    --------
    >>> import credal as cr
    >>> model = cr.CredalSet(["sun", "rain"], [[0.4, 0.6], [0.7, 0.3]])
    >>> print(cr.explain_decision(model, {"beach": [10, 0], "museum": [2, 8], "bus": [3, 4]}))
    Optimal under maximality: beach, museum.
    Not bus: museum is better under every pmf, by at least 0.5.
    """
    rule = _rule(criterion, optimism)
    labels, payoffs = as_options(_one(model, "explain_decision").space, options)
    contest, optimal, winners, dominators, mixed = _judge(model, payoffs, rule)
    reasons, rejected = Reasons(contest, labels), {}
    losers = np.setdiff1d(np.arange(len(labels)), optimal).tolist()
    for option in track(losers, len(losers), "Explaining"):
        # What beats a rival beats this option too, and makes the better argument.
        rival = option
        for _ in labels:
            if (rival := winners[rival]) == winners[rival]:
                break
        rival = dominators[rival]
        if option in mixed:
            rejected[labels[option]] = reasons.beaten(option, mixed[option])
        elif winners[option] == option:
            rejected[labels[option]] = reasons.dominated(option, rival)
        elif rule.weights is None:
            rejected[labels[option]] = reasons.beaten(option, alone(rival))
        else:
            rejected[labels[option]] = reasons.outscored(option, rival, rule.weights)
    return Choice(criterion, [labels[i] for i in optimal.tolist()], rejected)


def maximin_mixture(model: BeliefModel, options: Any) -> MaximinMixture:
    """The randomised option with the greatest lower prevision, which can exceed that of every option (Wald, 1950).

    Examples
    --------
    >>> import credal as cr
    >>> best = cr.maximin_mixture(cr.LowerPrevision(2, [], exact=True), [[3, 0], [0, 1]])
    >>> print(*best.weights, best.value)
    1/4 3/4 3/4
    """
    labels, payoffs = as_options(_one(model, "maximin_mixture").space, options)
    contest = Contest(model, payoffs)
    support, shares, value = mixtures.maximin(contest)
    weights = zeros(len(labels), model.exact)
    np.add.at(weights, pointwise.dominators(pointwise.ranks(contest.payoffs), support), shares)
    named = {labels[i]: weights.item(i) for i in np.flatnonzero(weights).tolist()}
    return MaximinMixture(present(weights, model.exact), value, named)


def _one(model: Any, function: str) -> BeliefModel:
    if not isinstance(model, BeliefModel):
        advice = " Ask about one instance, stack[i]." if isinstance(model, ModelStack) else ""
        raise CredalError(f"{function} takes a belief model first, not {type(model).__name__}.{advice}")
    return model


def _rule(criterion: Any, optimism: Any) -> _Rule:
    if not isinstance(criterion, str) or criterion not in get_args(Criterion):
        raise CredalError(f"the criterion is one of {', '.join(map(repr, get_args(Criterion)))}, not {criterion!r}.")
    if criterion != "hurwicz":
        if optimism is not None:
            raise CredalError(f"optimism belongs to the criterion 'hurwicz', and means nothing to {criterion!r}.")
        return _Rule(criterion, _WEIGHTS.get(criterion))
    if optimism is None or (number := Numbers.of(optimism, "optimism")).shape:
        raise CredalError("the criterion 'hurwicz' needs optimism=, one number from 0 to 1.")
    if not 0 <= (weight := number.exact.item()) <= 1:
        raise CredalError(f"optimism is a weight from 0 to 1, not {show(weight)}.")
    return _Rule(criterion, (weight, weight), number.tolerance)


class _Judgement(NamedTuple):
    """`winners` and `dominators` give each option a rival that beats it, or else itself."""

    contest: Contest
    optimal: Array
    winners: Array
    dominators: Array
    mixed: dict[int, mixtures.Mixture]


def _judge(model: BeliefModel, payoffs: Numbers, rule: _Rule) -> _Judgement:
    contest = Contest(model, payoffs, rule.tolerance)
    winners = criteria.maximality(contest) if rule.weights is None else criteria.by_score(contest, *rule.weights)
    dominators = np.arange(len(contest))
    kept = np.flatnonzero(winners == dominators)
    # Whatever dominates a survivor has survived too.
    dominators[kept] = kept[pointwise.dominators(pointwise.ranks(contest.payoffs[kept]), np.arange(len(kept)))]
    kept = kept[dominators[kept] == kept]
    mixed = mixtures.inadmissible(contest, kept) if rule.name == "e_admissibility" else {}
    return _Judgement(contest, np.setdiff1d(kept, list(mixed)) if mixed else kept, winners, dominators, mixed)


def _decide_all(stack: ModelStack, payoffs: Numbers, rule: _Rule) -> Array:
    require_room(len(stack) * len(payoffs), "the stack's decisions")
    places = pointwise.ranks(payoffs)
    everyone = np.arange(len(places))
    useful = np.flatnonzero(pointwise.dominators(places, everyone) == everyone)
    _, first, copies = np.unique(places[useful], axis=0, return_index=True, return_inverse=True)
    distinct = payoffs[useful[np.sort(first)]]
    kept, unsure = stacks.optimal(stack, distinct, rule.name, rule.weights, rule.tolerance)
    for instance in track(np.flatnonzero(unsure).tolist(), int(unsure.sum()), "Settling close calls"):
        kept[instance] = np.isin(np.arange(len(distinct)), _judge(stack[instance], distinct, rule).optimal)
    if len(distinct) == len(places):
        return kept
    mask = np.zeros((len(stack), len(places)), bool)
    mask[:, useful] = kept[:, np.argsort(np.argsort(first))[copies.ravel()]]
    return mask
