"""A Kafka and a shop on this machine, for the demo, the tests and the benchmarks."""
