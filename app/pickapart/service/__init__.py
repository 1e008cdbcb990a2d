"""The supervisor and the embedded server."""
