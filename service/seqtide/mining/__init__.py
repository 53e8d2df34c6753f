"""Exact top-k closed patterns of a horizon.

`miner` drives the rest, in four stages.

- Histories. `ledger` keeps them from tick to tick: `drafts` rewrites those that a slide touched, and `variants`
  merges equal ones. `scope` and `excerpts` choose what a query needs of them, and the `sieve` rules out items by
  their `neighbours`.
- Bitmaps. `narrowing` drops the other items, `packing` orders the histories, and `layout` turns them into
  `positions`, with their `gaps`. `inferences` combines sets of positions.
- The search. `search` visits patterns best first, from the `roots`, by its `agenda`: `growth` extends one,
  `anchor` prunes by a required item, `counting` counts extensions from `baskets` or `supporters` in a `scratch`,
  and `tree` keeps them and decides closedness.
- The `answer`. The patterns found become `flat` arrays, `proof` salvages a level that was cut, and `funnels`
  counts what the measures need.
"""
