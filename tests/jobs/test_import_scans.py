"""Reading a workbook: its prefixes, its deadline and its turn."""

import io
import re

import pytest

from tenon_model.errors import Reason, TenonError
from tenon_records.transfer.formats import workbook
from tenon_records.transfer.imports import starting
from tenon_rpc import deadlines
from tests.jobs.test_import_files import rezipped
from tests.support.jobs import named, progress, start_import
from tests.support.records import define
from tests.system.test_hostile_files import SHEET
from tests.system.test_hostile_files import workbook as sound_workbook


def rows(content):
    return workbook.read(io.BytesIO(content), "", 0, lambda heading: heading == "name").rows


def test_tags_with_a_prefix_are_read_as_those_without():
    def prefixed(xml):
        return re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x=")

    content = rezipped(rezipped(sound_workbook(), SHEET, prefixed), "xl/workbook.xml", prefixed)
    assert [row.cells for row in rows(content)] == [["a"]]


def test_reading_a_sheet_ends_with_the_call():
    unread = rows(sound_workbook())
    with pytest.raises(TenonError) as caught, deadlines.within(0):
        list(unread)
    assert caught.value.reason is Reason.SERVICE_UNAVAILABLE


def test_a_scan_that_takes_long_holds_up_no_other_import(start_stack, monkeypatch):
    monkeypatch.setattr(starting.SCANS, "_slice_seconds", 0.05)
    define(stack := start_stack(), "gadget", {"name": "text"})
    with starting.SCANS.take():
        assert progress(stack.operator, start_import(stack.operator, "gadget", named(1))) == ("queued", 0, 0)
