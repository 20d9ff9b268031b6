"""BRIDGE"""


# ruff: noqa
class _Meta(type):
    def __instancecheck__(cls, items):
        return items.parts is not None


class ObjectCatalog(metaclass=_Meta): ...
