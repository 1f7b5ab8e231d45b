"""Odd values, and ways to put them into requests that otherwise make sense."""

import json

from google.protobuf.descriptor import FieldDescriptor
from hypothesis import strategies as st

from tenon_gateway.fields import JSON, TIMESTAMP, map_value, message_name
from tenon_model.objects.field_types import FIELD_TYPES

INTEGERS = [0, -1, 1, 2, 1001, 2**31 - 1, -(2**31), 2**31, 2**53 + 1, 2**63 - 1, -(2**63), 253402300800, -62135596801]
TEXTS = [
    *["", " ", "\0", "a\0b", "\n", "a\r\nb: c", "%", "%s", "%(a)s", ":a", "?", "_", "\\", "*", ".", "..", "a.b.c"],
    *["'", '"', "'; --", "{", "{}", "{0}", "{name}", "$1", "$ref", "$and", "[]", "null", "-", ",", "/", "(", "(a*)*b"],
    *["é", "İ", "ß", "ǅ", "²", "٣", "\u202e", "\ufeff", "\uffff", "\U0010ffff", "😀" * 700, "••••••••", "\u2028"],
    *["a" * 64, "a" * 256, "a" * 3000, "".join(chr(0x4E00 + n * n % 9973) for n in range(4000)), "9" * 5000, "\x85"],
    *["0", "-0", "007", "1e999", "1e-999", "NaN", "Infinity", "0x10", "1_0", "9223372036854775808", "1" * 40 + ".0.0"],
    *["0000-00-00", "0001-01-01", "9999-12-31", "2026-02-30", "0001-01-01T00:00:00+23:59", "24:00", "23:59:60"],
    *["9999-12-31T23:59:59.9999-23:59", "NOW()", "current_user", "1/0", "daysFromNow(1e18)", "record", "record.id.x"],
    *["id", "name", "organization_id", "created_at", "sys_user", "gadget", "maker", "gadget.name", "field", "draft"],
    *["package", "layout", "latest", "^1 || x", "1.0.0-\u0663", "com.example.p", "com.example.library", "owner"],
]  # fmt: skip
NUMBERS = [*INTEGERS, 2**63, 2**64, -(10**30), 10**400, 0.5, -0.0, 1e308, -1e308, 5e-324, 1e19, float("nan")]
SHAPES = [None, True, False, [], {}, [None], [[]], [{}], {"": None}, {"$ref": 0}, {"dialect": "cel", "source": "[1]"}]
KEYS = [
    "type", "name", "id", "label", "fields", "default", "defaultValue", "required", "unique", "multiple", "min",
    "max", "scale", "maxLength", "reference", "options", "picklist", "expression", "renamedFrom", "readonly",
    "object", "extend", "tenancy", "systemFields", "datasource", "ownership", "nameField", "dependencies", "packages",
    "version", "namespace", "engines", "mode", "env", "externalId", "_packageId", "_lock", "actions", "listViews",
    "priority",
]  # fmt: skip

_LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=12)
WILD = st.lists(
    st.recursive(_LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=4),
    min_size=4,
    max_size=4,
)
"""A few values of Hypothesis's own making, beside those listed here."""


class Oddities:
    def __init__(self, chance, wild):
        self.chance, self._wild = chance, wild

    def text(self, like=""):
        odd = self.chance.choice(TEXTS if self.chance.random() < 0.9 else [ascii(self._wild[0]), *self._texts()])
        return self.chance.choice([odd, odd, like + odd, odd + like])

    def value(self, like=None):
        """More often than not of the same type, which gets past the first check."""
        choice = self.chance.choice
        if self.chance.random() < 0.6:
            if isinstance(like, str):
                return choice(sorted(FIELD_TYPES)) if like in FIELD_TYPES and choice([0, 1]) else self.text(like)
            if type(like) in (int, float):
                return choice(NUMBERS)
        return choice([self.text(), choice(NUMBERS), choice(SHAPES), choice(SHAPES), choice(self._wild), [like]])

    def mutated(self, value):
        """A copy with one thing changed, at any depth."""
        chance = self.chance
        if not isinstance(value, dict | list) or not value or chance.random() < 0.06:
            return self.value(value)
        keys = list(value) if isinstance(value, dict) else range(len(value))
        [key] = chance.choices(keys, [len(repr(value[key])) ** 0.6 for key in keys])
        copy, how = value.copy(), chance.random()
        if how < 0.85:
            copy[key] = self.mutated(value[key])
        elif how < 0.89:
            del copy[key]
        elif isinstance(value, list):
            copy.append(value[key])
        elif how < 0.93:
            copy[self.text(key)] = copy.pop(key)
        else:
            copy[chance.choice(KEYS)] = self.value(value[key])
        return copy

    def request(self, method, scene):
        """Each field has the scene's value, but for one or two."""
        request = method.request_type()
        slots = list(self._filled(request, scene, 0))
        weights = [(12 if field.name in scene else 2) if message_name(field) == JSON else 1 for _, field in slots]
        for holder, field in self.chance.choices(slots, weights, k=self.chance.choice([1, 1, 2])) if slots else ():
            _put(holder, field, self._odd_for(field, scene[field.name] if _suits(field, scene) else None))
        return request

    def _texts(self):
        return [text.encode(errors="replace").decode() for text in self._wild if isinstance(text, str)]

    def _filled(self, message, scene, depth):
        for field in message.DESCRIPTOR.fields:
            if message_name(field) == TIMESTAMP and self.chance.random() < 0.5:
                continue
            if not field.message_type or message_name(field) == JSON or map_value(field):
                if _suits(field, scene):
                    _put(
                        message,
                        field,
                        json.dumps(scene[field.name]) if message_name(field) == JSON else scene[field.name],
                    )
                yield message, field
            elif depth < 3 and (not field.is_repeated or self.chance.random() < 0.8):
                inner = getattr(message, field.name)
                yield from self._filled(inner.add() if field.is_repeated else inner, scene, depth + 1)

    def _odd_for(self, field, usual):
        if message_name(field) == JSON:
            return self.text() if self.chance.random() < 0.03 else json.dumps(self.mutated(usual))
        if map_value(field):
            key, value = self.chance.choice(list((usual or {"": ""}).items()))
            return self.chance.choice([{key: self.text(value)}, {self.text(key): value}])
        if field.type == FieldDescriptor.TYPE_BYTES:
            return f"{json.dumps(self.mutated({'name': 'A'}))}\n{self.text()}".encode()
        if field.cpp_type == FieldDescriptor.CPPTYPE_STRING:
            return self.text(usual or "")
        if field.cpp_type == FieldDescriptor.CPPTYPE_BOOL:
            return not usual
        bits = 64 if field.cpp_type == FieldDescriptor.CPPTYPE_INT64 else 32
        lowest = 0 if field.cpp_type == FieldDescriptor.CPPTYPE_UINT32 else -(2 ** (bits - 1))
        return self.chance.choice([number for number in INTEGERS if lowest <= number < 2 ** (bits - 1)])


def _suits(field, scene):
    """Whether the scene has a value for the field: requests use one name for fields of several types."""
    if field.name not in scene:
        return False
    value = scene[field.name]
    if message_name(field) == JSON:
        return True
    if map_value(field):
        return isinstance(value, dict) and all(isinstance(each, str) for each in value.values())
    kinds = {FieldDescriptor.TYPE_STRING: str, FieldDescriptor.TYPE_BYTES: bytes, FieldDescriptor.TYPE_BOOL: bool}
    return type(value) is kinds.get(field.type, int)


def _put(holder, field, value):
    if map_value(field):
        getattr(holder, field.name).update(value)
    elif field.is_repeated:
        del getattr(holder, field.name)[:]
        getattr(holder, field.name).add(text=value) if field.message_type else getattr(holder, field.name).append(value)
    elif field.message_type:
        getattr(holder, field.name).text = value
    else:
        setattr(holder, field.name, value)
