"""Moving groups as graphs, and what describes them over time."""
