"""SQLAlchemy tables and queries. SQL is the truth: everything in memory is rebuilt from it."""
