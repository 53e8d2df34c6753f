"""Patterns that stand out from what chance would give: by surprise, trend or contrast. See docs/ranks.md."""
