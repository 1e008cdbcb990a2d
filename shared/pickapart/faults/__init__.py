"""What a process does about faults of Redis and of the disk."""
