"""The search for the top k closed patterns. It knows counts, and no bitmap or customer."""
