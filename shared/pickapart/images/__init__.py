"""Picture files and what their metadata says."""
