"""The first stage for parts: edges, and where the ground shows."""
