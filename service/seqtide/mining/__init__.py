"""Exact top-k closed patterns of a horizon.

`miner` drives the rest, in three stages.

- Histories. `ledger` keeps them from tick to tick: `drafts` rewrites those that a slide touched, and `variants`
  merges equal ones. `scope` and `spans` choose what a query needs of them.
- Bitmaps. `packing` orders the histories, and `layout` turns them into `positions`, with their `gaps`.
- The search. `search` visits patterns best first, from the `roots`: `growth` extends one, `anchor` prunes by a
  required item, `counting` and `supporters` count extensions, and `tree` keeps them and decides closedness.
  `proof` salvages a level that was cut, and `answer` names what was found.
"""
