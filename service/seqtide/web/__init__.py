"""A worker's HTTP server, and the page that it serves and that `seqtide mine --report` writes.

`server` puts `guard` before the `endpoints`. They answer from `feed` (what the topics hold), `horizons`
(what a miner holds) and `status`.
"""
