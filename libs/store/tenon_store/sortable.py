"""Numbers in PostgreSQL's columns: text that sorts as the numbers do, and that ends in the number itself.

Under row-level security an index serves only leakproof operators. Those of text are. No function of `numeric` is, so
an index on a cast would not help, and `float8` cannot hold a 64-bit integer.
"""

from tenon_model import numbers

_COMPLEMENT = str.maketrans("0123456789", "9876543210")


def text_of(number: numbers.Number | None) -> str | None:
    """12.5 is `1501125 12.5`: a rank for its sign and magnitude, its digits, and then the number."""
    if not number:
        return None if number is None else "1000 0"
    written = numbers.nearest(numbers.decimal_of(number)) if type(number) is float and number.is_integer() else number
    decimal = numbers.decimal_of(written)
    digits = f"{decimal:e}".partition("e")[0].replace(".", "").strip("-0")
    if number > 0:
        return f"{1500 + decimal.adjusted()}{digits} {written}"
    # A space sorts before every digit, and a colon after.
    return f"{500 - decimal.adjusted():04}{digits.translate(_COMPLEMENT)}: {written}"


def number_of(text: str) -> numbers.Number:
    written = text.partition(" ")[2]
    return float(written) if "." in written or "e" in written else int(written)
