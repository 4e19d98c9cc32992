"""Spaces, gambles, assessments, the three representations, coherence and conditioning."""
