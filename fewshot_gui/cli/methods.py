"""`fewshot methods`"""

from argparse import Namespace

from fewshot_gui.methods import METHODS

SUMMARY = "List the few-shot methods."


def run(arguments: Namespace) -> None:
    width = max(map(len, METHODS))
    for name, card in METHODS.items():
        print(f"{name:{width}}  {card.summary}")
