"""Exact top-k closed sequential patterns over a sliding window of events."""
