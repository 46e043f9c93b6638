"""Immutable values for the modules that load before the spawn, where importing `dataclasses` would delay it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Self

    from typing_extensions import dataclass_transform
else:

    def dataclass_transform(**_):
        return lambda cls: cls


@dataclass_transform(frozen_default=True)
class Frozen:
    """A subclass declares its fields as a dataclass does. mypy takes it for a frozen one, and assignment raises."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        type.__setattr__(cls, "__match_args__", tuple(cls.__annotations__))

    def __init__(self, *values: object, **fields: object) -> None:
        fields.update(zip(list(type(self).__annotations__)[: len(values)], values, strict=True))
        if unknown := fields.keys() - type(self).__annotations__.keys():
            raise TypeError(f"{type(self).__name__} has no field {min(unknown)}")
        vars(self).update({name: getattr(self, name) for name in type(self).__annotations__.keys() - fields}, **fields)

    def replace(self, **fields: object) -> Self:
        """A copy in which those fields have other values."""
        copy = object.__new__(type(self))
        Frozen.__init__(copy, **{**vars(self), **fields})
        return copy

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable, so {name} cannot be set")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable, so {name} cannot be deleted")
