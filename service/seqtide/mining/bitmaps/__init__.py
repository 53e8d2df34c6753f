"""Histories as a bitmap index, as in SPAM, and the counting of patterns in it."""
