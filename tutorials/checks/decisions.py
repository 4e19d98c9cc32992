"""Checks for tutorial 6."""

import credal as cr
from checks.marking import compare, exercise, number, require, word

SEASON = cr.LowerPrevision(["dry", "wet"], [cr.Pr("dry").between(0.3, 0.6)])
CROPS = {"millet": [12, 2], "rice": [0, 12], "maize": [9, 3], "beans": [3, 5], "lease": [5.5, 5.5]}
MISSING = {
    "gamma_maximin": "Compare the lower previsions of all five options.",
    "maximality": "An option stays unless one single other option beats it at both ends of the interval.",
    "e_admissibility": "Find the best option at each end of the interval.",
}


@exercise("Exercise 6.1")
def crops(*answers):
    for (criterion, hint), answer in zip(MISSING.items(), answers, strict=True):
        chosen = [word(name, list(CROPS)) for name in (answer if isinstance(answer, list | tuple | set) else [answer])]
        choice = cr.explain_decision(SEASON, CROPS, criterion)
        for name in chosen:
            require(name in choice.optimal, f"Under {criterion}, {name} is out: {choice.rejected.get(name)}")
        require(set(chosen) == set(choice.optimal), f"Under {criterion}, an option is missing. {hint}")
    return "Leasing is the safest option, and yet no pmf makes it the best."


@exercise("Exercise 6.2")
def hedge(answer):
    share = number(answer)
    require(0 <= share <= 1, "A share lies between 0 and 1.")
    dry, wet = 12 * share, 12 - 10 * share
    hint = f"That field pays {dry:.4g} if dry and {wet:.4g} if wet. Plant more of what does well in the worse case."
    compare(share, 6 / 11, {5 / 11: "That is the share of rice, or the probability at which the crops tie."}, hint)
    return "The field then pays the same in either season, and more than leasing does."


@exercise("Exercise 6.3")
def discount(answer):
    d = number(answer)
    require(0 <= d <= 1, "A discount lies between 0 and 1.")
    mistakes = {
        0.4: "That is the weight that the farmer keeps. The discount is the weight of the vacuous model.",
        0.3: "That is the gap between the two bounds. Discounting multiplies a lower probability by 1 - d.",
        0.375: "That discounts the satellite. Discount the farmer.",
    }
    state = "still clashes with the satellite" if d < 0.6 else "is more doubt than you need"
    compare(d, 0.6, mistakes, f"The farmer's lower probability of rain becomes {(1 - d) / 2:.4g}, which {state}.")
    return "The two credal sets then just touch."
