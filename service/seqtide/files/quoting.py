"""Users' names inside the expressions and commands that messages offer. They stay text there."""

import re
import shlex


def sql_name(path: str) -> str:
    """A field, always in quotes, since a name such as Date is a word of SQL too."""
    return '"' + path.strip().replace('"', '""') + '"'


def sql_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def shell_word(text: str) -> str:
    """As `shlex.quote`, but SQL's 'text' stands in double quotes where that is safe, and easier to read."""
    if "'" in text and not re.search(r"[$`\\!]", text):
        return '"' + text.replace('"', '\\"') + '"'
    return shlex.quote(text)
