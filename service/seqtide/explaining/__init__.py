"""The evidence for one pattern, and what follows it. docs/http.md defines each figure.

`question` says what is asked, `timeline` finds the matches in a horizon, and `answers` reports on them.
"""
