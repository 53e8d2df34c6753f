"""The last n windows of a stream, and the clock that slides them. Nothing here knows of Kafka."""
