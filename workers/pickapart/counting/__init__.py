"""From fibers found to a count: rules, an analyst's corrections, and statistics for each sample."""
