"""Exact top-k closed patterns of a horizon.

`miner` drives the rest, in three stages.

- Histories. `ledger` keeps them from tick to tick: `drafts` rewrites those that a slide touched, and `variants`
  merges equal ones. `scope` and `excerpts` choose what a query needs of them.
- Bitmaps. `packing` orders the histories, and `layout` turns them into `positions`, with their `gaps`.
  `inferences` combines sets of positions.
- The search. `search` visits patterns best first, from the `roots`, by its `agenda`: `growth` extends one,
  `anchor` prunes by a required item, `counting` counts extensions from `baskets` or `supporters` in a `scratch`,
  and `tree` keeps them and decides closedness. `proof` salvages a level that was cut, and `answer` names what
  was found.
"""
