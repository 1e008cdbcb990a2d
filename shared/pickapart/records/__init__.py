"""The data that passes between the pieces. Nothing here does any work."""
