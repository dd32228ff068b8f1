"""The entry point: find the command, run it, and turn every mistake of a user into a message and status 2."""

import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from cyclopts import App, CycloptsError, Group, Parameter

from lowdeg._errors import LowdegError
from lowdeg._version import __version__
from lowdeg.display._values import printable

# Each is the function `run` of lowdeg/cli/_<name>.py, which imports its study only when called.
COMMANDS = {
    "validate": "Derive the thresholds, confirm them by simulation, and write a report.",
    "thresholds": "Derive the steps of the low-degree error as d grows, as formulas.",
    "mmse": "Compute the exact low-degree error at given sizes.",
    "simulate": "Simulate the low-degree estimator, beside its exact prediction.",
    "bayes": "Compute the Bayes-optimal error at n = alpha d or alpha d^2.",
    "tradeoff": "Weigh the samples that each diagram needs against its cost.",
    "hierarchical": "Learn the compositional target by spectral methods and by kernels.",
    "fit": "Fit the hierarchical estimator to your own table.",
    "sweep": "Run a resumable grid of studies, here or on a cluster.",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    tokens = list(sys.argv[1:] if arguments is None else arguments)
    sys.set_int_max_str_digits(0)  # Exact errors can run to many thousands of digits.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            return int(_app(tokens)(tokens) or 0)
    except CycloptsError as error:
        command = f"{tokens[0]} " if tokens and tokens[0] in COMMANDS else ""
        _say(f"error: {error}\nFormulas with spaces go in quotes, and lists take commas. See `lowdeg {command}--help`.")
        return 2
    except LowdegError as error:
        _say(f"error: {error}")
        return 2
    except MemoryError:
        _say("error: The memory ran out. Ask for smaller sizes, or use a larger machine.")
        return 2
    except KeyboardInterrupt:
        _say("Interrupted.")
        return 130
    except BrokenPipeError:
        # Python flushes standard output once more at exit, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def _app(tokens: list[str]) -> App:
    # Values may start with a minus, as -1/2 and "-z^2" do. Without any, the parser's strict mode gives better advice.
    minus = any(re.match(r"-(?!-|[dhkmn]$)", token) for token in tokens)
    app = App(
        name="lowdeg",
        help="How many samples does it take to learn a random network, and with which estimator?",
        version=__version__,
        group_parameters=Group("Options", sort_key=1),
        help_format="plaintext",
        default_parameter=Parameter(negative=(), metavar="VALUE", allow_leading_hyphen=minus, validator=_not_an_option),
        print_error=False,
        exit_on_error=False,
        suppress_keyboard_interrupt=False,
        result_action="return_value",
    )
    for place, (name, summary) in enumerate(COMMANDS.items()):
        app.command(f"lowdeg.cli._{name}:run", name=name, help=summary, sort_key=place)
    return app


def _not_an_option(_: Any, value: Any) -> None:
    if isinstance(value, str) and value.startswith("--"):
        raise ValueError(f"{value} looks like an option: either it is unknown, or the one before it lacks its value.")


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr)
