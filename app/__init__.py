"""Rhyme: time-series similarity search over HTTP."""
