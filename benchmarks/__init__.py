"""Timings against peers, each measured in one run on the same input and cores."""
