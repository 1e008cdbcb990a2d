"""A drawn conveyor and a drawn microscope, with exact truth."""
