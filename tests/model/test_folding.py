"""The form in which text is searched and sorted."""

import unicodedata

from tenon_model.folding import WHITESPACE, ascii_lower, fold, replacements


def test_folding_is_final_and_the_table_that_postgresql_gets_does_the_same():
    table = replacements()
    for letter in map(chr, [*range(0xD800), *range(0xE000, 0x20000)]):
        folded = fold(letter)
        assert (
            fold(folded) == folded == "".join(table.get(each, each) for each in unicodedata.normalize("NFKD", letter))
        )
        assert letter.isspace() == (letter in WHITESPACE)


def test_marks_that_spell_a_word_stay():
    assert fold("कि") != fold("क")
    assert fold("が") != fold("か")
    assert ascii_lower("ÉA") == "Éa"
