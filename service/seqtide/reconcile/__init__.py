"""Checks published ticks against the input topics, with code that the miner and the ranks do not use.

`selection` finds the ticks. `inputs` keeps the records that a tick `claims`, in `chunks`. `batches` decodes
them and holds them against the dead `letters`. `opinion` counts the events, `by_support` or `by_score`.
`verdict` makes a `report` of that, allowing for an `upgrade`, and `job` publishes it.
"""
