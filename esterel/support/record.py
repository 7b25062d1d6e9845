"""Node classes that are cheap to define: `dataclasses` would take a third of a small compilation's time."""

from __future__ import annotations

from typing import Any, TypeVar, cast, dataclass_transform

T = TypeVar("T")


@dataclass_transform(eq_default=False)
def record(cls: type[T]) -> type[T]:
    """Gives a class slots, a constructor and positional patterns from its annotations. Instances keep their identity.

    Defaults are shared, so they must be immutable. The class must not use `super()`.
    """
    own = tuple(cls.__dict__.get("__annotations__") or getattr(cls, "__annotations__", ()))
    names = (*getattr(cls, "__match_args__", ()), *own)
    defaults = {**getattr(cls, "_defaults", {}), **{name: cls.__dict__[name] for name in own if name in cls.__dict__}}
    body = {name: item for name, item in cls.__dict__.items() if name not in (*own, "__dict__", "__weakref__")}

    def construct_first(self: Any, *arguments: Any, **named: Any) -> None:
        parameters = "".join(f", {name}=defaults[{name!r}]" if name in defaults else f", {name}" for name in names)
        stores = "".join(f"self.{name} = {name}; " for name in names)
        scope = {"defaults": defaults}
        exec(f"def __init__(self{parameters}): {stores}pass", scope)
        made.__init__ = scope["__init__"]
        made.__init__(self, *arguments, **named)

    extras = {"__slots__": own, "__match_args__": names, "_defaults": defaults, "__init__": construct_first}
    made: Any = type(cls.__name__, cls.__bases__, body | extras)
    return cast(type[T], made)


def fields(instance: Any) -> tuple[str, ...]:
    return cast(tuple[str, ...], instance.__match_args__)


def replace(original: T, **changes: Any) -> T:
    """A copy of a record with some fields changed."""
    return type(original)(**{name: getattr(original, name) for name in fields(original)} | changes)
