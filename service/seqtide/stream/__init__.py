"""The path of an event through Kafka.

`send` or any producer → `ingest` (`blocks`, `pacing`) → the `journal` → `miner` (`replay`, `checkpoints`) → ticks.
"""
