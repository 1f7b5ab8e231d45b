"""Cells and files that a careless reader would take for something else, without a word."""

import base64
import io
from decimal import Decimal

import openpyxl
import pytest

from tenon_model.errors import TenonError
from tenon_records.transfer.formats import numbers
from tenon_records.transfer.formats.text import encoding_of
from tests.support.jobs import start_import
from tests.support.records import column, define
from tests.support.stack import ok, refused

PLAIN_ROWS = "name;price\r\n" + "The printer is broken again;1\r\n" * 20
TURKISH = "Ayşe Yılmaz, Çağla Şahin, İbrahim Doğan, Barış Aydın, Fatma Yıldırım, Mustafa Kılıç, Emine Işık"  # noqa: RUF001


@pytest.fixture
def database_url():
    return None


@pytest.fixture
def operator(stack):
    define(stack, "deal", {"name": "text", "price": "currency", "due": "date"})
    return stack.operator


def send(operator, **body):
    return operator.post("/data/deal/import", body)


def rows_of(names):
    return "".join(f"{name};2\r\n" for name in names.split(", "))


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *(("cp1252", PLAIN_ROWS + rows_of(word)) for word in ("José Núñez", "£5", "it’s", "Müller", "Ærø, Tromsø")),  # noqa: RUF001
        ("cp1252", PLAIN_ROWS * 500 + rows_of("Müller")),
        ("cp1250", rows_of("Paweł Wiśniewski, Małgorzata Dąbrowska, Łukasz Zieliński")),
        ("cp1251", rows_of("Иван Петров, Мария Смирнова")),
        ("cp1253", rows_of("Αθήνα, Θεσσαλονίκη")),
        ("cp1255", rows_of("שלום, ירושלים")),
        ("cp1254", rows_of(TURKISH)),
        ("mac-roman", rows_of("Zoë Müller, François")),
        ("cp850", rows_of("Müller, Größe, Jürgen Köhler")),
        ("cp932", rows_of("山田太郎, 佐藤花子")),
        ("gb18030", rows_of("北京市, 上海市")),
        *((each, PLAIN_ROWS + rows_of("Élan")) for each in ("utf-8", "utf-16-le", "utf-32")),
        *((each, PLAIN_ROWS) for each in ("utf-8", "utf-16-le")),
    ],
    ids=lambda value: value[-20:],
)
def test_a_files_encoding_is_found(encoding, text):
    assert text.encode(encoding).decode(encoding_of(io.BytesIO(text.encode(encoding)))) == text


@pytest.mark.parametrize("between", ["", PLAIN_ROWS * 500], ids=["near", "far apart"])
@pytest.mark.parametrize("encodings", [("utf-8", "cp1252"), ("cp1252", "utf-8"), ("utf-8-sig", "cp1252")])
def test_a_file_that_mixes_encodings_is_refused(operator, encodings, between):
    first, second = f"name;price\r\nZoë Müller;1\r\n{between}", "José Núñez;2\r\n"
    answer = operator.post("/data/deal/import/upload", content=first.encode(encodings[0]) + second.encode(encodings[1]))
    refused(answer, 400, "INVALID_REQUEST")
    assert (answer.json()["option"], column(operator, "deal", "name")) == ("encoding", [])


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1251", "Иван"), ("cp1253", "Αθήνα"), ("cp1255", "שלום"), ("gb18030", "北京市")]
)
def test_a_lone_word_of_another_alphabet_among_english_rows_is_refused(encoding, word):
    with pytest.raises(TenonError) as caught:
        encoding_of(io.BytesIO((PLAIN_ROWS + rows_of(word)).encode(encoding)))
    assert caught.value.details["option"] == "encoding"


@pytest.mark.parametrize(
    ("text", "expected"),
    [("1.234,-", 1234), ("Fr. 12.--", 12), ("12,00-", -12), ("5 CHF", 5), ("5 MIO", None), ("50¢", None)],
)
def test_what_stands_beside_a_number_is_understood_or_refused(text, expected):
    assert {each.number for each in numbers.readings(text).values()} == ({Decimal(expected)} if expected else set())


@pytest.mark.parametrize(
    ("text", "option", "value", "field", "expected"),
    [
        ("name,price\na,1.234\nb,12", "decimalSeparator", ",", "price", [1234, 12]),
        ("price\n2.500 €", "decimalSeparator", ".", "price", [2.5]),
        ("due\n25-03-04\n24-12-30", "dateOrder", "ymd", "due", ["2025-03-04", "2024-12-30"]),
    ],
)
def test_a_thousand_or_a_year_is_not_guessed(operator, text, option, value, field, expected):
    answer = send(operator, csv=text)
    refused(answer, 400, "INVALID_REQUEST")
    assert answer.json()["option"] == option
    ok(send(operator, csv=text, **{option: value}))
    assert column(operator, "deal", field) == expected


def test_json_and_an_export_leave_no_doubt_about_three_decimals(operator, run_steps):
    ok(send(operator, rows=[{"price": "1.234"}]))
    start_import(operator, "deal", operator.get("/data/deal/export", fields="price").content)
    run_steps()
    assert column(operator, "deal", "price") == [1.234, 1.234]


def test_a_markdown_fence_and_the_words_around_it_make_no_record(operator):
    answer = ok(send(operator, csv="Here it is:\n\n```csv\nname,price\na,1\n```\nHope that helps!\n"))
    assert [each["row"] for each in answer["results"] if not each["ok"]] == [7]
    assert column(operator, "deal", "name") == ["a"]


def test_subtotals_and_what_stands_below_the_table_fail(operator):
    answer = ok(send(operator, csv="name,price\na,1\nSubtotal,1\nTotal,5\n\nb\nc,2\nGesamt,8\n\nExported by Ann\n"))
    failed = [(each["row"], each["code"]) for each in answer["results"] if not each["ok"]]
    assert failed == [(3, "total_row"), (8, "total_row"), (10, "note_row")]
    assert column(operator, "deal", "name") == ["a", "Total", "b", "c"]


def test_a_cell_that_is_merged_down_counts_for_each_of_its_rows(operator):
    book = openpyxl.Workbook()
    for row in (["price", "name"], [1, "a"], [2], [3]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(file := io.BytesIO())
    ok(send(operator, xlsxBase64=base64.b64encode(file.getvalue()).decode()))
    assert column(operator, "deal", "name") == ["a", "a", None]


def test_an_empty_list_of_rows_succeeds_and_an_empty_file_does_not(operator, run_steps):
    job = ok(operator.post("/data/deal/import/jobs", {"rows": []}), 201)["jobId"]
    run_steps()
    assert ok(operator.get(f"/data/import/jobs/{job}"))["status"] == "succeeded"
    assert ok(send(operator, rows=[], writeMode="upsert", matchFields=["name"]))["total"] == 0
    refused(send(operator, csv="name\n"), 400, "INVALID_REQUEST")


def test_an_upserts_failure_has_the_name_that_found_no_record(stack, operator):
    define(stack, "note", {"name": "text", "deal": {"type": "lookup", "reference": "deal"}})
    body = {"csv": "name,deal\na,Nobody", "writeMode": "upsert", "matchFields": ["name"]}
    [result] = ok(operator.post("/data/note/import", body))["results"]
    assert (result["code"], "'Nobody'" in result["error"]) == ("reference_not_found", True)
