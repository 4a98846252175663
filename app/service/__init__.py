"""Use cases: collections, ingest, search and the jobs behind them."""
