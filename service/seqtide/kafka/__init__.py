"""Connections, topics and the messages that outside programs see."""
