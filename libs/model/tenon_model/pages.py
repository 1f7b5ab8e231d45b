"""The bounds of a page, for every list that is answered a page at a time."""

from tenon_model import limits
from tenon_model.errors import Reason, TenonError

_LARGEST_SKIP = 2**62  # with a page's size added, it still fits a database's integer


def check_page(size: int, skip: int = 0) -> None:
    """A page of no entries is how a caller asks for the total alone."""
    if not 0 <= size <= limits.PAGE_SIZE:
        message = f"A page holds from 0 to {limits.PAGE_SIZE} entries, which is the limit, and not {size}."
        raise TenonError(Reason.INVALID_REQUEST, message)
    if not 0 <= skip <= _LARGEST_SKIP:
        message = f"The number of entries to skip must be from 0 to {_LARGEST_SKIP}, and not {skip}."
        raise TenonError(Reason.INVALID_REQUEST, message)
