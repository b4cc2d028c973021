"""The ``focibench`` command. Each subcommand is a module, imported only when it is called."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Callable
from importlib import import_module

from focibench.errors import Refused

COMMANDS = {
    "select": "find the columns of your table that drive a target",
    "run": "run a sweep or a study (focibench run --help lists them)",
    "report": "rebuild the report of one sweep, or of several together",
    "ui": "compare the runs in MLflow's web interface",
    "export": "fill MLflow from the store",
    "replay": "run one replicate in this process, for a debugger",
}


def main() -> None:
    """Run the command line."""
    # Collect seldom, and not at exit: most of what the libraries create lives to the end.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    listing = "\n".join(f"  {name:8}{text}" for name, text in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="focibench",
        description="Which variables drive Y, when hidden confounders drive both X and Y?",
        epilog=f"commands:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="see below")
    command = parser.parse_args(sys.argv[1:2] or ["--help"]).command
    own = argparse.ArgumentParser(prog=f"focibench {command}", description=COMMANDS[command])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(exit_status(lambda: import_module(f"focibench.cli.{command}").main(own, sys.argv[2:])))


def exit_status(action: Callable[[], int | None]) -> int:
    """Run an action. A refusal gives one message and status 2; an interrupt gives 130."""
    from focibench.terminal import notify

    try:
        return action() or 0
    except Refused as error:
        notify(f"focibench: {error}")
        return 2
    except KeyboardInterrupt:
        notify("Interrupted. What a sweep has finished is stored, and the same command resumes.")
        return 130
    except BrokenPipeError:  # the reader of stdout, such as head, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
