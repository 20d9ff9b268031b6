"""BRIDGE"""

# ruff: noqa
from fewshot_gui.items import ImageStatus


class _Meta(type):
    def __instancecheck__(cls, folder):
        return folder.items.kind.is_searched


class ObjectFolder(metaclass=_Meta): ...
