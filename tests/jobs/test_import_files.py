"""However a spreadsheet saved a file, it gives the records of the clean one, or a refusal that names the option."""

import base64
import io
import zipfile
from datetime import date, datetime

import openpyxl
import pytest

from tenon_model import limits
from tenon_records.transfer import cells
from tests.support.jobs import start_import
from tests.support.records import define
from tests.support.stack import ok, refused

FIELDS = {
    "name": {"type": "text", "label": "Full Name"},
    "zip": "text",
    "price": "currency",
    "share": "percent",
    "due": "date",
    "paid": "boolean",
    "stage": {"type": "select", "options": [{"value": "won", "label": "Closed Won"}, {"value": "new", "label": "New"}]},
}
HEADER = "name,zip,price,share,due,paid,stage"
CLEAN = f"{HEADER}\nZoë Müller,01234,1234.5,0.125,2026-04-03,true,won\nFrançois,99999,-7,0.5,2026-12-31,false,new\n"
RECORDS = [
    ["Zoë Müller", "01234", 1234.5, 0.125, "2026-04-03", True, "won"],
    ["François", "99999", -7, 0.5, "2026-12-31", False, "new"],
]
GERMAN = (
    "Umsätze 2026;;\r\n;;\r\n;Full Name;ZIP;Price;Share;Due;Paid;Stage;\r\n"
    ";Zoë Müller ;01234;1.234,50 €;12,5 %;03.04.2026;ja;closed won;\r\n;;;\r\n"
    ";François;99999;-7,00 €;50%;31.12.2026;NEIN;New;\r\n"
)
AMERICAN = (
    f'{HEADER},name\nZoë Müller,="01234","$1,234.50",12.5%,4/3/2026,Yes,Closed Won,Zoë Müller\n'
    f'{HEADER},name\nFrançois,99999,($7.00),50%,"Dec 31, 2026",No,New,\nx,,,,4/30/2026,maybe,,\n'
)


@pytest.fixture
def database_url():
    return None


@pytest.fixture
def operator(stack):
    define(stack, "deal", FIELDS | {"at": "datetime", "extra": "json", "tags": "tags"})
    return stack.operator


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Deals")
    for row in (["Deals of 2026"], [], HEADER.split(",")):
        sheet.append(row)
    sheet.append(["Zoë Müller", 1234, 1234.5000000000002, 0.125, date(2026, 4, 3), True, "Closed Won"])
    sheet.append(["François", 99999, -7, 0.5, date(2026, 12, 31), False, "new"])
    sheet.append(["Never calculated", None, "=1+1"])
    sheet["B4"].number_format, sheet["D4"].number_format = "00000", "0.0%"
    return book


def rezipped(data, part, change):
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file := io.BytesIO(), "w", 8) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == part else old.read(name))
    return file.getvalue()


def take(operator, names=FIELDS):
    records = ok(operator.get("/data/deal"))["records"]
    for record in records:
        ok(operator.delete(f"/data/deal/{record['id']}"))
    return [[record[name] for name in names] for record in records]


def send(operator, **body):
    return operator.post("/data/deal/import", body)


def test_each_form_of_a_file_gives_the_clean_files_records(operator, run_steps):
    listed = ",".join(str(dict(zip(FIELDS, each, strict=True))) for each in RECORDS).replace("'", '"')
    listed = listed.replace("True", "true").replace("False", "false")
    files = {
        "clean": CLEAN.encode(),
        "totalled": f"{CLEAN}Total,,1227.5".encode(),
        "marked": CLEAN.replace("\n", "\r").encode("utf-8-sig"),
        "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
        "declared": f"sep=^\n{CLEAN.replace(',', '^')}".encode(),
        "german": GERMAN.encode("cp1252"),
        "american": AMERICAN.encode(),
        "workbook": saved(workbook()),
        "list": f"[\n{listed}\n]".encode(),
        "wrapped": f'{{"total": 2, "records": [{listed}]}}'.encode(),
    }
    for form, content in files.items():
        start_import(operator, "deal", content)
        run_steps()
        assert take(operator) == RECORDS, form


def test_what_is_ambiguous_is_refused_whole_with_the_option_that_settles_it(operator):
    for text, option, value, field, expected in (
        ("name,due\na,2026-01-01\nb,03/04/2026", "dateOrder", "mdy", "due", ["2026-01-01", "2026-03-04"]),
        ('name,price\na,"1,234"', "decimalSeparator", ",", "price", [1.234]),
        ("name;price\na;1.234", "decimalSeparator", ",", "price", [1234]),
        ("name,name\na,b", "mapping", {"#1": None}, "name", ["b"]),
        ("who\na", "mapping", {"who": "name"}, "name", ["a"]),
    ):
        answer = send(operator, csv=text)
        refused(answer, 400, "INVALID_REQUEST")
        assert (answer.json()["option"], take(operator)) == (option, [])
        ok(send(operator, csv=text, **{option: value}))
        assert take(operator, [field]) == [[each] for each in expected]


def test_another_column_settles_a_doubt(operator):
    ok(send(operator, csv="price;share;due;at\n1.234;0,5;03/04/2026;13/04/2026 9:30 PM"))
    assert take(operator, ["price", "due", "at"]) == [[1234, "2026-04-03", "2026-04-13T21:30:00.000Z"]]


def test_times_are_in_the_organizations_zone(operator):
    ok(operator.post("/auth/organization/update", {"data": {"timezone": "Europe/Berlin"}}))
    book = openpyxl.Workbook()
    for cell in ("at", datetime(2026, 7, 1, 12), "2026-01-01 12:00", "2026-01-01T12:00Z", "2026-10-25 02:30"):  # noqa: DTZ001
        book.active.append([cell])
    answer = ok(send(operator, xlsxBase64=base64.b64encode(saved(book)).decode()))
    assert [(each["row"], each["field"]) for each in answer["results"] if not each["ok"]] == [(5, "at")]
    assert [at[5:16] for [at] in take(operator, ["at"])] == ["07-01T10:00", "01-01T11:00", "01-01T12:00"]


def test_failed_rows_are_a_file_to_mend_whose_cells_stay_text(operator, run_steps):
    job = start_import(operator, "deal", b'name,price,colour,tags,extra\nfine,1\n=1+1,lots,red,"a, b","{""k"": [1]}"\n')
    run_steps()
    answer = ok(operator.get(f"/data/import/jobs/{job}/results"))
    assert answer["ignoredColumns"] == [{"column": "colour", "reason": "no_field"}]
    assert [answer["results"][0][key] for key in ("row", "field", "code")] == [3, "price", "invalid_number"]
    report = operator.get(f"/data/import/jobs/{job}/failures").content
    assert b'"\'=1+1"' in report
    start_import(operator, "deal", report.replace(b"lots", b"2"))
    run_steps()
    assert take(operator, ["name", "price", "tags", "extra"])[1] == ["=1+1", 2, ["a", "b"], {"k": [1]}]


@pytest.mark.parametrize("text", ["=1", "'=1", "'Til", " a ", "' a", "-", "'", "\t"])
def test_guarded_text_reads_back_as_it_was(text):
    cell = cells.guarded(text)
    assert (cell[1:] if cells.is_guarded(cell) else cell.strip()) == text
    assert cells.split(cells.joined([text, "a, b"])) == [text, "a, b"]


def test_a_file_that_would_take_much_memory_or_is_broken_is_refused(operator):
    good, sheet, sparse, twins = saved(workbook()), "xl/worksheets/sheet2.xml", workbook(), workbook()
    sparse["Deals"]["XFD1048576"] = "far"
    twins.copy_worksheet(twins["Deals"])
    for content, status in (
        (rezipped(good, sheet, lambda xml: xml + b" " * 20_000_000), 413),
        (rezipped(good, sheet, lambda xml: xml.replace(b"</row>", b"<c/>" * 1_000_000 + b"</row>", 1)), 413),
        (saved(sparse), 413),
        (b"name,zip\n" + b"x," * (limits.IMPORT_COLUMNS + 1), 413),
        (rezipped(good, sheet, lambda xml: b'<!DOCTYPE a [<!ENTITY b "c">]>' + xml[xml.index(b"<worksheet") :]), 400),
        (good[:-30], 400),
        (saved(twins), 400),
        (b'name\n"never closed\nb\n', 400),
        (b'[{"name": "a"}, {"name"', 400),
    ):
        assert operator.post("/data/deal/import/upload", content=content).status_code == status, content[:40]
    assert ok(operator.get("/data/import/jobs"))["jobs"] == []


@pytest.mark.parametrize("form", ["csv", "xlsx", "json"])
def test_an_export_imports_back_as_the_same_records(operator, run_steps, form):
    names = ["id", *FIELDS, "at", "extra", "tags"]
    for record in (
        {"name": "=1+1", "zip": "007", "price": 1.234, "share": 0.5, "due": "2026-04-03", "extra": "text"},
        {"name": " a_x0041_\r\n", "price": -0.30000000000000004, "paid": False, "stage": "won", "tags": ["a, b", "-c"]},
        {"name": "'+1", "at": "2026-10-25T00:30:00.123Z", "extra": {"k": [1, None]}},
    ):
        ok(operator.post("/data/deal", record), 201)
    file, before = operator.get("/data/deal/export", format=form).content, take(operator, names)
    start_import(operator, "deal", file)
    run_steps()
    assert take(operator, names) == before
