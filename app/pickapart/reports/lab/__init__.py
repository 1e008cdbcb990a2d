"""The lab report and its exports."""
