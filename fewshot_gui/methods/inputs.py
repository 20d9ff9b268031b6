"""The ways in which a method can take its embeddings."""

import enum


class Inputs(enum.StrEnum):
    """What a head was trained on."""

    FOLDER = enum.auto()  # a frozen trunk's embeddings, in the space of the folder
    TRUNK = enum.auto()  # the embeddings of a trunk that was trained with it
    PIXELS = enum.auto()  # the image itself
