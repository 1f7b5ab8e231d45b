import pytest

from tenon_model import jsontext, limits
from tenon_model.errors import Reason, TenonError, quoted


@pytest.mark.parametrize(
    ("text", "path", "cause"),
    [
        ('{"a": 1,\n "b": }', "line 2, column 7", "Expecting value"),
        ('{"a": [{"x": 1, "x": 2}]}', "a[0]", "'x' appears twice"),
        ('{"a": NaN}', "a", "not a JSON number"),
        ('{"a": 1e999}', "a", "cannot be stored exactly"),
        ('{"a": 0.12345678901234567890123}', "a", "cannot be stored exactly"),
        ('{"a": "\\ud800"}', "a", "surrogate"),
        ("[" * 65 + "]" * 65, "[0]" * 64, "more than 64 levels"),
        ("[" * 100_000, "", "more than 64 levels"),
        ("9" * 5000, "", "too many digits"),
    ],
    ids=lambda value: value[:30],
)
@pytest.mark.parametrize("flat", [False, True])
def test_unusable_json_is_refused_with_its_place_and_cause(monkeypatch, text, path, cause, flat):
    monkeypatch.setattr(jsontext, "_is_flat", lambda _text: flat)
    with pytest.raises(TenonError) as refused:
        jsontext.parse(text, "The body")
    [issue] = refused.value.details["issues"]
    assert refused.value.reason is Reason.INVALID_REQUEST
    assert issue["path"] == path
    assert cause in issue["message"]


def test_an_object_of_very_many_keys_is_read_like_any_other():
    document = {f"key {number}": [number, 0.5, "é", None][number % 4] for number in range(50_000)}
    text = jsontext.dump(document)
    assert jsontext._is_flat(text)
    assert jsontext.parse(text, "The body") == document
    for ending, cause in (('"key 7":1', "appears twice"), ('"a":1\u0663', "not a JSON number")):
        with pytest.raises(TenonError, match=cause):
            jsontext.parse(f"{text[:-1]},{ending}}}", "The body")


def test_key_order_and_large_integers_survive():
    text = '{"z":363228830310334464123,"a":1.5,"m":"é"}'
    assert jsontext.dump(jsontext.load(jsontext.dump(jsontext.parse(text, "The body")))) == text


def test_a_whole_number_is_whole_however_it_is_written():
    assert jsontext.dump(jsontext.parse("[200.0, 2e2, 2.5, 1e300]", "The body")) == "[200,200,2.5,1e300]"


def test_a_byte_order_mark_and_crlf_change_nothing():
    text = jsontext.decode(b'\xef\xbb\xbf{\r\n"a": 1.50\r\n}', "The file")
    assert jsontext.parse(text, "The file") == {"a": 1.5}


def test_text_in_another_encoding_is_refused_by_name():
    with pytest.raises(TenonError, match="not UTF-8"):
        jsontext.decode("{}".encode("utf-16"), "The file")


@pytest.mark.parametrize("value", ["0", "{}", "[ ]", '"a,[{\\",b"'])
def test_values_are_counted_exactly_and_text_is_one_whatever_it_holds(value):
    most = f"[{','.join([value] * (limits.JSON_VALUES - 1))}]"
    jsontext.check_values(most, "The body")
    with pytest.raises(TenonError, match="1,000,000 values"):
        jsontext.parse(f'{{"a":{most}}}', "The body")


@pytest.mark.parametrize("piece", range(1, 12))
def test_the_count_is_the_same_wherever_the_text_is_cut(monkeypatch, piece):
    monkeypatch.setattr(jsontext, "_PIECE", piece)
    text = r'[[  ], [""], {"a\\": "\\\",[", "": { }}, ["\"\\\\", "],{\n"], [[]]]'
    assert jsontext.holds_more_than(11, text)
    assert not jsontext.holds_more_than(12, text)


def test_a_refusal_shows_a_value_as_json_has_it():
    assert [quoted(value) for value in (None, True, [1.5, "a"], "a\n")] == ["null", "true", '[1.5, "a"]', "'a\\n'"]
