"""The `hband` command."""

import atexit
import gc
import signal
import sys
import warnings
from collections.abc import Sequence

from hband.cli.parser import parser
from hband.errors import HbandError, HbandWarning, one_line

_CLOSED_PIPE = 141  # what a shell reports of a program that SIGPIPE ended


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    atexit.register(gc.freeze)  # or Python takes the libraries apart, for a sixth of a fit's time
    try:
        options = parser().parse_args(arguments)
        if options.command == "app":
            from hband.dashboard.launch import launch

            launch(options.address, options.port, not options.no_browser)
            return 0
        from hband.cli import commands

        with warnings.catch_warnings(action="always", category=HbandWarning):
            warnings.showwarning = _show_warning
            getattr(commands, options.command)(options)
    except HbandError as error:
        print("hband:", one_line(error), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as when piped to head
        return _CLOSED_PIPE
    except OSError as error:
        subject = error.filename or "The command"
        print("hband:", one_line(f"{subject}: {error.strerror or error}."), file=sys.stderr)
        return 2
    return 0


def _show_warning(
    message: Warning | str, category: type[Warning], *_: object, **__: object
) -> None:
    """hband's own warnings are for the user; those of libraries are not."""
    if issubclass(category, HbandWarning):
        from hband.cli.terminal import tell

        tell(f"Warning: {message}")
