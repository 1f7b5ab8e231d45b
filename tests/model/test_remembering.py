from tenon_model.remembering import remembered


def test_a_text_is_worked_out_once_until_large_ones_have_filled_the_memory():
    worked = []

    @remembered
    def length(text):
        worked.append(text[0])
        return len(text)

    texts = ["a", "a", "b" * 1_000_000, "a", "c", "a"]
    assert [length(text) for text in texts] == [1, 1, 1_000_000, 1, 1, 1]
    assert worked == ["a", "b", "c", "a"]
