"""The XML parts of an xlsx file, read in bounded memory whatever they unzip to."""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from tenon_model import limits
from tenon_records.transfer.formats.tables import refuse, too_large
from tenon_rpc import deadlines

_BLOCK_BYTES = 64 * 1024
_ELEMENT_BYTES = 2 * limits.IMPORT_ROW_BYTES
_SMALL_BYTES = 8 * 1024 * 1024
_MERGE = re.compile(rb"""<(?:\w{1,20}:)?mergeCell ref=["']([A-Z]{1,3})([0-9]{1,7}):[A-Z]{1,3}([0-9]{1,7})["']""")
_MERGE_BYTES = 80
_NAME_CHARACTERS = 64 * 1024
"""Of all the distinct tags and attributes of a part, which a parser never forgets."""
_REMEDY = "Save its data as CSV."


@contextmanager
def refusing_damage() -> Iterator[None]:
    damage = (zipfile.BadZipFile, zlib.error, EOFError, expat.ExpatError, NotImplementedError)
    try:
        yield
    except (*damage, LookupError, ValueError, OverflowError):
        refuse("The file is no xlsx workbook, or is damaged. Save it again, as xlsx or CSV.")


def local_name(element: Element) -> str:
    return element.tag.rpartition(":")[2]


class WorkbookParts:
    """The archive of a workbook."""

    def __init__(self, file: IO[bytes]) -> None:
        by_ratio = limits.IMPORT_ZIP_RATIO * file.seek(0, io.SEEK_END)
        self._most = min(limits.IMPORT_UNZIPPED_BYTES, max(4 * _SMALL_BYTES, by_ratio))
        self._sizes: dict[str, int] = {}
        """Of the parts that have been opened, whose sum may reach `_most`."""
        self._archive = zipfile.ZipFile(file)

    def related(self, path: str) -> dict[str, tuple[str, str]]:
        """The parts that one refers to, by id: the last word of each one's type, and its path."""
        folder, name = posixpath.split(path)
        return {
            link.attrib["Id"]: (
                link.attrib["Type"].rpartition("/")[2],
                posixpath.normpath(posixpath.join("/", folder, link.attrib["Target"])).lstrip("/"),
            )
            for link in self.children(posixpath.join(folder, "_rels", f"{name}.rels"), most=_ELEMENT_BYTES)
        }

    def children(self, path: str, section: str = "", most: int = limits.IMPORT_UNZIPPED_BYTES) -> Iterator[Element]:
        """Those of the part's root, or of its child `section`. Each is forgotten once the next is asked for."""
        builder, names = TreeBuilder(), dict[str, str]()
        holder, parser, pending = builder.start("holder", {}), _parser(builder, names), 0
        for block in self._blocks(path, most):
            parser.Parse(block)
            if sum(map(len, names)) > _NAME_CHARACTERS:
                raise expat.ExpatError
            root, pending = holder[0], pending + len(block)
            parent = next((each for each in root if local_name(each) == section), None) if section else root
            if parent is not None and parent is not root and parent is not root[-1]:
                yield from parent
                return
            growing = root[-1] if parent is None and len(root) else parent
            if growing is not None and len(growing) > 1:
                whole, pending = growing[:-1], 0
                del growing[:-1]
                yield from whole if growing is parent else ()
            if section:
                del root[:-1]
            if pending > _ELEMENT_BYTES:
                too_large(f"One row or text of the workbook takes more than {_ELEMENT_BYTES >> 20} MB", _REMEDY)
        parser.Parse(b"", True)
        root = holder[0]
        yield from next((each for each in root if local_name(each) == section), ()) if section else root

    def merges(self, path: str) -> Iterator[tuple[str, int, int]]:
        """The first column, first row and last row of a sheet's merged cells. They follow its rows, unparsed here."""
        rest = b""
        for block in self._blocks(path, limits.IMPORT_UNZIPPED_BYTES):
            text, end = rest + block, 0
            for found in _MERGE.finditer(text) if b"mergeCell" in text else ():
                end = found.end()
                yield found[1].decode(), int(found[2]), int(found[3])
            rest = text[max(end, len(text) - _MERGE_BYTES) :]

    def _blocks(self, path: str, most: int) -> Iterator[bytes]:
        """The archive gives no more than the size that it states."""
        entry = self._archive.getinfo(path)
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or entry.flag_bits & 1:
            raise zipfile.BadZipFile
        if entry.file_size > max(_SMALL_BYTES, limits.IMPORT_ZIP_RATIO * entry.compress_size):
            too_large(f"The workbook unzips to more than {limits.IMPORT_ZIP_RATIO} times its size", _REMEDY)
        if entry.file_size > most:
            too_large(f"A part of the workbook unzips to more than {most >> 20:,} MB", _REMEDY)
        self._sizes[path] = entry.file_size
        if sum(self._sizes.values()) > self._most:
            too_large(f"The workbook unzips to more than {self._most >> 20:,} MB", _REMEDY)
        with self._archive.open(entry) as part:
            for block in iter(partial(part.read, _BLOCK_BYTES), b""):
                deadlines.remaining()
                yield block


def _parser(builder: TreeBuilder, names: dict[str, str]) -> "expat.XMLParserType":
    """Unlike ElementTree's own, it shows the `names` that it remembers. Tags keep their prefixes."""

    def refuse_doctype(*_: object) -> None:
        raise expat.ExpatError  # no workbook declares entities, by which a few bytes could stand for any number

    parser = expat.ParserCreate(intern=names)
    parser.buffer_text, parser.StartDoctypeDeclHandler = True, refuse_doctype
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    return parser
