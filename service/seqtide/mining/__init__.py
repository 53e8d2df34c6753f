"""Exact top-k closed patterns of a horizon.

`miner` chooses the items worth searching, and `layout` turns their TS into bitmaps (`positions`, `gaps`).
`search` visits patterns best first: `growth` extends one, `counting` and `supporters` count the extensions, and
`tree` keeps them and decides closedness. `proof` salvages a level that was cut, and `answer` names what was found.
"""
