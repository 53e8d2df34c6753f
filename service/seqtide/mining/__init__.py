"""Exact top-k closed patterns of a horizon, on one idea: a count is a sum over shards. See docs/miner.md.

    miner ── search/ ── a request ──▶ shards ── sequences/   some customers' histories
      │              ◀── counts ─────        └─ bitmaps/     their index, and the counting
      └── answer

`counts` defines the request and its answer. `matching` asks the same shards about given patterns.
"""
