"""Pure numerics on arrays. Nothing here knows about HTTP, SQL, queues or FAISS."""
