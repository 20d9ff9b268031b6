"""The methods by name. Adding one is a new file and a line here."""

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fewshot_gui.errors import FewshotError
from fewshot_gui.methods.inputs import Inputs

if TYPE_CHECKING:
    from fewshot_gui.methods.contract import Method

SMALL_FOLDER = 100
"""Fewer images than this say too little alone, so examples from outside are prepared along with them."""

UNKNOWN_ABOVE = 1.0
"""Every method scales its novelty so that an image above this is probably of a class with no example."""

_UNKNOWN_OBJECT_ABOVE = 2.0
_UNKNOWN_FRAME_ABOVE = 0.85

PRESENT_ABOVE = 1 / 3
"""With several labels an image, the probability from which a class is a label.

Calibrated probabilities have their best F1 at a threshold of half that F1 (Lipton et al. 2014), not at 1 / 2.
"""


def default_unknown_above(*, objects: bool, multi_label: bool, fixed_camera: bool) -> float:
    """Return a project's threshold for unknown, until the user moves it.

    The finder has chosen objects for being like the examples. Among them, novelty does not tell true from
    false, and the usual threshold would leave up to half of the true ones uncounted.

    A fixed camera's animals are all far from its empty frames, which makes a new species seem less novel.
    """
    if multi_label:
        return UNKNOWN_ABOVE
    if fixed_camera:
        return _UNKNOWN_FRAME_ABOVE
    return _UNKNOWN_OBJECT_ABOVE if objects else UNKNOWN_ABOVE


@dataclass(frozen=True)
class MethodCard:
    """What can be known about a method without loading torch."""

    implementation: str  # "module:Class" inside this package
    summary: str
    metric: bool = False  # its distances are lengths in its space, not negative log-probabilities
    whole: bool = False  # trained with a Conv-4, its inner loop adapts all of that network
    published: str | None = None  # if the implementation needs a folder: the paper's form, which does not

    def build(self, parts: tuple[int, ...], inputs: Inputs = Inputs.FOLDER) -> "Method":
        """Return the method with untrained weights."""
        name = self.implementation if inputs is Inputs.FOLDER else self.published or self.implementation
        kind = pkgutil.resolve_name(f"{__package__}.{name}")
        method: Method = kind(parts) if self.published and inputs is Inputs.FOLDER else kind(parts, inputs)
        return method


# fmt: off
METHODS = {
    "prototypical": MethodCard(
        "prototypical:Prototypical",
        "Distance to each class's prototype, in a metric fitted to the folder and the examples",
        metric=True, published="metric.euclidean:Euclidean"),
    "prototypical-euclidean": MethodCard(
        "metric.euclidean:Euclidean", "Euclidean distance to each class's mean", metric=True),
    "prototypical-cosine": MethodCard(
        "metric.cosine:Cosine", "Cosine distance to each class's mean", metric=True),
    "matching": MethodCard(
        "matching:Matching", "Attention over the examples, by cosine similarity",
        metric=True, published="metric.attention:Attention"),
    "matching-fce": MethodCard(
        "metric.full_context:FullContext", "Matching, after LSTMs have read all the examples", metric=True),
    "siamese": MethodCard(
        "metric.siamese:Siamese", "The nearest example, by a distance learned on pairs"),
    "relation": MethodCard(
        "metric.relation:Relation", "A network scores how well an image goes with each class"),
    "imp": MethodCard(
        "metric.imp:Imp", "As many prototypes for a class as its examples call for", metric=True),
    "pcn": MethodCard(
        "metric.pcn:Pcn", "Four prototypes a class, mixed by soft assignment", metric=True),
    "gnn": MethodCard(
        "metric.gnn:Gnn", "A graph network carries the examples' labels to an image"),
    "metaoptnet": MethodCard(
        "metric.metaoptnet:MetaOptNet", "A support vector machine"),
    "nearest-neighbour": MethodCard(
        "simple.nearest_neighbour:NearestNeighbour", "The class of the nearest example", metric=True),
    "linear-probe": MethodCard(
        "simple.linear_probe:LinearProbe", "Logistic regression"),
    "fine-tune": MethodCard(
        "simple.fine_tune:FineTune", "A small network, trained on the examples from a random start"),
    "maml": MethodCard(
        "gradient.maml:Maml", "A few gradient steps from a meta-learned start", whole=True),
    "fomaml": MethodCard(
        "gradient.maml:FirstOrderMaml", "MAML, meta-trained without second derivatives", whole=True),
    "reptile": MethodCard(
        "gradient.reptile:Reptile", "Gradient steps from a start near many tasks' solutions", whole=True),
    "meta-sgd": MethodCard(
        "gradient.meta_sgd:MetaSgd", "MAML with a learned rate for every weight", whole=True),
    "meta-curvature": MethodCard(
        "gradient.meta_curvature:MetaCurvature", "MAML with learned curvature matrices", whole=True),
    "anil": MethodCard(
        "gradient.anil:Anil", "MAML that adapts the output layer alone"),
    "t-net": MethodCard(
        "gradient.t_net:TNet", "MAML with fixed linear maps between its layers", whole=True),
    "warpgrad": MethodCard(
        "gradient.warpgrad:WarpGrad", "Gradient steps, warped by fixed non-linear layers", whole=True),
    "learned-loss": MethodCard(
        "gradient.learned_loss:LearnedLoss", "MAML that descends a meta-learned loss", whole=True),
    "proto-maml": MethodCard(
        "hybrid.proto_maml:ProtoMaml", "MAML that starts from the prototypes", whole=True),
    "leo": MethodCard(
        "hybrid.leo:Leo", "Gradient steps on a short code for each class"),
    "caml": MethodCard(
        "hybrid.caml:Caml", "MAML, modulated by a metric that keeps classes apart"),
    "paml": MethodCard(
        "hybrid.paml:Paml", "MAML, corrected towards the weights that many examples would give"),
    "hypernetwork": MethodCard(
        "hybrid.hypernetwork:Hypernetwork", "A network reads the examples and writes the classifier"),
}
# fmt: on


def method_card(name: str) -> MethodCard:
    """Return the card of the method that the user named."""
    if name not in METHODS:
        raise FewshotError(f"{name}: no such method. Choose one of {', '.join(METHODS)}.")
    return METHODS[name]
