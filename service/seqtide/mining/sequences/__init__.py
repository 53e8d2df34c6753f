"""Customers' histories: gathered from the windows, put under the limits, and merged where they are equal."""
