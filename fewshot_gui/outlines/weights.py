"""The published weights of the model that outlines objects."""

from fewshot_gui.backbones.download import Release

RELEASE = Release(
    "facebook/sam2.1-hiera-tiny",
    "de431c4043854a71d8101e17995dfe596bf101a5",
    "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
)
MEGABYTES = 156
SIZE = 896
"""The side of the model's input. It was published for 1,024, which takes half as long again."""
