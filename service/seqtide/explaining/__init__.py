"""The evidence for one pattern, what follows it, and who took it. docs/http.md defines each figure.

`question` says what is asked, and `snapshots` cuts from a file the horizons that a worker would hold.
`answers`, `customers` and `items` report on one. What counts as a match is the miner's to say.
"""
