"""Published lifetimes, as deaths and censoring times."""

from hypothesis import strategies as st

# Kaplan and Meier (1958).
KAPLAN_MEIER = [0.8, 3.1, 5.4, 9.2], [1.0, 2.7, 7.0, 12.1]
# Freireich et al. (1963): weeks of remission.
MERCAPTOPURINE = [6, 6, 6, 7, 10, 13, 16, 22, 23], [6, 9, 10, 11, 17, 19, 20, 25, 32, 32, 34, 35]
PLACEBO = [1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23], []

_times = st.lists(st.integers(1, 9), max_size=5)
lifetimes = st.tuples(_times, _times).filter(any)


def observe(prior, data):
    deaths, censored = data
    return prior.observe([*deaths, *censored], censored=[False] * len(deaths) + [True] * len(censored))
