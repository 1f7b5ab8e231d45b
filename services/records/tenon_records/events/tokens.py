"""Cursors and page tokens. They are sealed, because a position would show how much other organizations write."""

from tenon_model.errors import Reason, TenonError
from tenon_store.cipher import Cipher, WrongKeyError
from tenon_store.events.reading import Mark

_TO_URL, _FROM_URL = str.maketrans("+/", "-_", "="), str.maketrans("-_", "+/")


class Tokens:
    """Seals and opens the tokens of one kind. Their length says nothing, and they can stand in a URL as they are."""

    def __init__(self, cipher: Cipher, kind: str) -> None:
        self._cipher, self._kind = cipher.lasting, kind

    def seal(self, mark: Mark) -> str:
        """It begins with a letter, so that no command line takes it for an option."""
        return "c" + self._cipher.seal(f"{self._kind}:{mark.position:019}:{mark.event_id:24}").translate(_TO_URL)

    def open(self, token: str) -> Mark:
        try:
            kind, position, event_id = self._cipher.unseal(token[1:].translate(_FROM_URL) + "==").split(":")
            if kind == self._kind:
                return Mark(int(position), event_id.strip())
        except (WrongKeyError, ValueError):
            pass
        message = f"That is no {self._kind} of this environment. Give one exactly as an answer had it."
        raise TenonError(Reason.INVALID_REQUEST, message)
