"""The path of an event through Kafka.

`send` or any producer → `ingest` (`lookout`, `pacing`, `blocks`) → the `journal`
→ `miner` (`replay`, `publishing`, `checkpoints`) → ticks.
"""
