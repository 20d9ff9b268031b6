"""The `fewshot` command. Each verb is a module with `SUMMARY`, `run` and perhaps `add_arguments`."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from fewshot_gui.errors import FewshotError, explained

_VERBS = (
    "open",
    "demo",
    "classify",
    "find",
    "embed",
    "import",
    "metadata",
    "export",
    "train",
    "evaluate",
    "models",
    "methods",
)


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or not (words[0] in _VERBS or words[0].startswith("-")):
        words.insert(0, "open")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe may not take every letter of a name
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = _parser(words[0] if words[0] in _VERBS else None)
    arguments = parser.parse_args(words)
    if not arguments.run:
        parser.error("the following arguments are required: COMMAND")
    try:
        return arguments.run(arguments) or 0
    except (FewshotError, OSError) as error:
        print(f"fewshot: {explained(error) if isinstance(error, OSError) else error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Name the mistake on one line, without the usage."""
        self.exit(2, f"{self.prog}: {FewshotError(message)}. See {self.prog} --help.\n")


def _parser(chosen: str | None = None) -> argparse.ArgumentParser:
    """Return the parser of one verb, which imports no other, or else that of the whole command."""
    parser = _Parser(
        "fewshot",
        description="Label a folder of images from a few examples. With no command, it opens the window.",
        allow_abbrev=False,
    )
    if chosen is None:
        _add_options(parser)
    verbs = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name in [chosen] if chosen else _VERBS:
        verb = import_module(f"{__name__}.{name}_" if name in ("open", "import") else f"{__name__}.{name}")
        command = verbs.add_parser(name, help=verb.SUMMARY, description=verb.SUMMARY, allow_abbrev=False)
        if hasattr(verb, "add_arguments"):
            verb.add_arguments(command)
        command.set_defaults(run=verb.run)
    return parser


def _add_options(parser: argparse.ArgumentParser) -> None:
    from importlib.metadata import version

    from fewshot_gui.cli import self_test

    parser.add_argument("--version", action="version", version=version("fewshot-gui"))
    parser.add_argument(
        "--self-test", action="store_const", dest="run", const=self_test.run, help=self_test.SUMMARY
    )
