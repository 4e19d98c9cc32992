"""One module per table. Each has ``jobs(rng, size)``, a generator of `Job`s.

``size(usual, low, high)`` gives the usual size, or a fresh one from that range when a seed is asked for.
"""
