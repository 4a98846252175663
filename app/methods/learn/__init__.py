"""Classification and clustering."""
