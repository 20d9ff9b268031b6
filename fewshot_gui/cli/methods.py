"""`fewshot methods`"""

from argparse import ArgumentParser, Namespace

from fewshot_gui.methods import METHODS

SUMMARY = "List the few-shot methods."


def add_arguments(parser: ArgumentParser) -> None:
    """It takes none."""


def run(arguments: Namespace) -> None:
    width = max(map(len, METHODS))
    for name, card in METHODS.items():
        print(f"{name:{width}}  {card.summary}")
