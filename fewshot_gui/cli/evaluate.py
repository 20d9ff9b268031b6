"""`fewshot evaluate SET...`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from statistics import fmean

from fewshot_gui.cli.terminal import positive, progress_bars

SUMMARY = "Measure how well a few random examples sort a folder of class folders."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sets", type=Path, nargs="+", metavar="SET", help="a folder of class folders")
    parser.add_argument("--model", default="default", help="see fewshot models")
    parser.add_argument("--method", help="see fewshot methods")
    parser.add_argument(
        "--shots", type=positive, nargs="+", default=[1, 5, 16], help="examples a class (default: 1 5 16)"
    )
    parser.add_argument("--draws", type=positive, default=10, help="seeded draws of them (default: 10)")


def run(arguments: Namespace) -> None:
    from fewshot_gui.backbones import load_model
    from fewshot_gui.methods import load_method
    from fewshot_gui.training.datasets import read_dataset
    from fewshot_gui.training.evaluation import classifier_on, evaluate, interval, with_corrected_confidence

    model = load_model(arguments.model)
    method = load_method(model, arguments.method)
    with progress_bars() as report:
        datasets = [read_dataset(model, folder, report, crops=method.uses_crops) for folder in arguments.sets]
    width = max(4, *(len(dataset.name) for dataset in datasets))
    print(f"{'Set':{width}}  Examples  Accuracy, 95% interval  Mean recall  Calibration error")
    for dataset in datasets:
        classify = with_corrected_confidence(classifier_on(method, dataset.embeddings, dataset.crops))
        for shots in arguments.shots:
            outcomes = evaluate(classify, dataset, shots, arguments.draws)
            accuracies = [outcome.accuracy for outcome in outcomes]
            accuracy = f"{fmean(accuracies):.1f}"
            if len(outcomes) > 1:
                accuracy += f" +- {interval(accuracies):.1f}"
            recall = fmean(outcome.recall for outcome in outcomes)
            error = fmean(outcome.calibration_error for outcome in outcomes)
            print(f"{dataset.name:{width}}  {shots:8}  {accuracy:>22}  {recall:11.1f}  {error:17.1f}")
