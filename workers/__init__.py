"""Claims jobs and runs them through app.service."""
