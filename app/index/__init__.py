"""Generations in memory: FAISS, filters and context rows."""
