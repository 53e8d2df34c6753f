"""The page in real browsers: served by workers on real Kafka, by `explore`, and written by `mine --report`."""
