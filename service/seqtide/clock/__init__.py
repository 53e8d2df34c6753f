"""When a window may close. docs/clock.md gives the promises and draws an example.

Time reaches this package only in arguments, so the same journal gives the same ticks.
"""
