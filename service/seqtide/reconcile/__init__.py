"""Checks published ticks against the input topic, with AprioriAll."""
