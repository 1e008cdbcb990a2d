"""What a user can set, and the reading of the config file."""
