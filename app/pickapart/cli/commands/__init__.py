"""One module a command, named after it. Each has `command` and `PANEL`, and imports its work when it is run."""
