"""Matches a file's headings with an object's fields."""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from typing import Final, Literal

from tenon_model.errors import quoted
from tenon_model.objects.fields import Field
from tenon_model.objects.system_fields import BUSINESS_UNIT, ID, ORGANIZATION
from tenon_records.access.request_scope import RequestScope
from tenon_records.transfer.cells import spelling
from tenon_records.transfer.formats.tables import refuse
from tenon_records.transfer.imports.mappings import Mapping
from tenon_records.transfer.imports.matching import keys_of
from tenon_records.transfer.imports.options import IgnoredColumn, Options, Source

REPORT_HEADINGS: Final = ("_row", "_field", "_error")
"""What a report of failed rows adds to them. An import passes over these."""

_Target = tuple[str, str]
"""A field and, for a lookup, the one field by which its records are named."""


class Columns:
    """The columns of one file, each with the field that it feeds or the reason why it feeds none."""

    def __init__(self, scope: RequestScope, name: str, mapping: Mapping, options: Options) -> None:
        accessor = scope.enter(name)
        self._accessor, self._mapping, self._options = accessor, mapping, options
        self._mapped = {spelling(heading) for headings, _ in mapping.entries for heading in headings}
        self._headings: list[str] = []
        self._sources: dict[str, Source] = {}
        self._entries = [(headings, self._checked(source)) for headings, source in mapping.entries]
        self.ignored: dict[int, IgnoredColumn] = {}
        self._labels: defaultdict[str, list[_Target]] = defaultdict(list)
        self._spellings: defaultdict[str, set[_Target]] = defaultdict(set)
        self._compounds: defaultdict[str, set[_Target]] = defaultdict(set)
        self._keys = {}
        for field in accessor.object.fields.values():
            if field.name not in accessor.access.hidden:
                self._labels[field.label].append((field.name, ""))
                self._keys[field.name] = keys_of(scope, field)
                self._add_spellings(field)

    @property
    def sources(self) -> list[Source]:
        return list(self._sources.values())

    def is_known(self, heading: str) -> bool:
        if not heading:
            return False
        return spelling(heading) in self._mapped or (not self._mapping.is_complete and bool(self._targets(heading)))

    def extend(self, headings: Sequence[str]) -> None:
        """Takes up the headings that are new."""
        first, self._headings = len(self._headings), list(headings)
        taken = set()
        for wanted, source in self._entries:
            places = [place for heading in wanted for place in self._places(heading)]
            taken.update(places)
            if not source.field:
                continue
            if not self._is_writable(self._accessor.object.fields[source.field]):
                self._ignore(places, "read_only")
            elif self._sources.setdefault(source.field, source) is source:
                source.columns = places
            else:
                self._sources[source.field].columns += places
        for place, heading in enumerate(headings):
            if place >= first and place not in taken and heading not in REPORT_HEADINGS:
                self._match(place, heading)

    def require_mapped(self) -> None:
        """A misspelt heading in a mapping would leave its field empty in every record."""
        for wanted, source in self._entries if not self._mapping.is_complete else ():
            if source.field and source.default is None and not self._places(wanted[0]):
                refuse(f"`mapping` names the column {quoted(wanted[0])}, which the file lacks.", option="mapping")

    def field_named(self, heading: str) -> str:
        targets = self._targets(heading)
        return targets[0][0] if len(targets) == 1 else self._accessor.field(heading).name

    def _match(self, place: int, heading: str) -> None:
        targets = [] if self._mapping.is_complete or not heading else self._targets(heading)
        if len(targets) > 1:
            names = " or ".join(quoted(name) for name, _ in targets)
            refuse(f"The heading {quoted(heading)} may mean {names}. Say which with `mapping`.", option="mapping")
        if not targets or any(source.field == targets[0][0] for _, source in self._entries):
            self._ignore([place], "no_field")
            return
        [(name, key)] = targets
        source = self._sources.get(name)
        if not self._is_writable(self._accessor.object.fields[name]):
            self._ignore([place], "read_only")
        elif source and source.key != key:
            first = quoted(self._headings[source.columns[0]])
            refuse(
                f"Both {first} and {quoted(heading)} name {quoted(name)}. Drop one with `mapping`.", option="mapping"
            )
        else:
            self._sources.setdefault(name, Source(name, [], key=key)).columns.append(place)

    def _targets(self, heading: str) -> list[_Target]:
        if heading in self._accessor.object.fields:
            return [(heading, "")]
        spelt = spelling(heading)
        return self._labels.get(heading) or sorted(self._spellings.get(spelt) or self._compounds.get(spelt) or ())

    def _add_spellings(self, field: Field) -> None:
        """`Customer Email` and `customer.email` name a customer by address, and `ArtistId` by `artist_id` or id."""
        keys = {spelling(text): key for key, label in self._keys[field.name].items() for text in (key, label)}
        for own in {spelling(field.name), spelling(field.label)}:
            self._spellings[own].add((field.name, ""))
            for spelt, key in keys.items():
                if spelt.startswith(own) and spelt != own:
                    self._compounds[spelt].add((field.name, key))
                if own + spelt not in keys:
                    self._compounds[own + spelt].add((field.name, "" if key == ID else key))

    def _checked(self, given: Source) -> Source:
        source = copy(given)
        if source.field:
            name, _, source.key = source.field.partition(".")
            source.field = self._accessor.field(name).name
        return source

    def _places(self, heading: str) -> list[int]:
        """`#3` is the third column, whatever its heading."""
        numbered = {f"#{place + 1}": [place] for place in range(len(self._headings))}
        exact = [place for place, each in enumerate(self._headings) if each == heading]
        spelt = spelling(heading)
        return (
            exact or numbered.get(heading) or [at for at, each in enumerate(self._headings) if spelling(each) == spelt]
        )

    def _is_writable(self, field: Field) -> bool:
        """Or needed to find a row's record."""
        if not field.stored or (field.system and field.name in (ORGANIZATION, BUSINESS_UNIT)):
            return False
        is_key = field.name in map(self.field_named, self._options.match_fields)
        return field.name == ID or not field.readonly or self._options.historical or is_key

    def _ignore(self, places: list[int], reason: Literal["no_field", "read_only"]) -> None:
        for place in places:
            self.ignored[place] = IgnoredColumn(self._headings[place] or f"#{place + 1}", reason)
