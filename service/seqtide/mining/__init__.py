"""Exact top-k closed patterns of a horizon.

`miner` chooses the items worth searching, `layout` turns their TS into bitmaps, `search` grows patterns
best first over the operations of `positions`, `supporters` and `counting`, `proof` salvages a level that was cut,
and `answer` names what was found.
"""
