"""Results for people: tables, overlays and the lab report."""
