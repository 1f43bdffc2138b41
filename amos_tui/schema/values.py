"""The shape of every value that crosses a layer: immutable, compact and built by keyword."""

from typing import Any, dataclass_transform

import msgspec

Json = dict[str, Any]


class _ByKeyword(msgspec.StructMeta):
    """Makes every subclass keyword-only, since a struct does not inherit `kw_only`."""

    def __new__(cls, name: str, bases: tuple[type, ...], namespace: Json, /, **options: Any) -> "_ByKeyword":
        options["kw_only"] = True
        return super().__new__(cls, name, bases, namespace, **options)


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(msgspec.field,))
class Value(msgspec.Struct, metaclass=_ByKeyword, frozen=True, kw_only=True):
    """The base of our immutable values.

    It is a msgspec struct, since the launch would spend 0.4 ms on building each dataclass.
    """


def plain(value: object) -> Json:
    """Convert a value, and the values inside it, to dictionaries."""
    fields: Json = msgspec.to_builtins(value, builtin_types=(bytes,), enc_hook=str)
    return fields
