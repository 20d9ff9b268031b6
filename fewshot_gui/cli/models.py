"""`fewshot models`"""

from argparse import ArgumentParser, Namespace

SUMMARY = "List the models that come with the program."


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "--model also takes the name of any pretrained timm model, or a model folder."


def run(arguments: Namespace) -> None:
    from fewshot_gui.backbones import shipped_models

    models = shipped_models()
    width = max(len(model.name) for model in models)
    for model in models:
        print(f"{model.name:{width}}  {model.summary}")
