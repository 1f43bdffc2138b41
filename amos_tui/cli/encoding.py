"""Running in UTF-8 whatever the locale.

In an 8-bit locale Python cannot pass most characters to a command, or use them in a file's name.
"""

import os
import sys


def restart_in_utf8() -> None:
    """Replace this process with one in Python's UTF-8 mode, unless it already uses UTF-8.

    The mode can be chosen only at launch. An option sets it, since the user's commands would inherit a variable.
    """
    if sys.getfilesystemencoding() != "utf-8":
        os.execv(sys.executable, [os.fsencode(sys.executable), b"-Xutf8", *map(_in_utf8, sys.orig_argv[1:])])


def _in_utf8(argument: str) -> bytes:
    """An argument as the new process needs it: words in the locale's encoding are converted, and a path is not."""
    given = os.fsencode(argument)
    try:
        given.decode()
    except UnicodeDecodeError:
        return given if os.path.lexists(given) else argument.encode(errors="surrogateescape")
    return given
