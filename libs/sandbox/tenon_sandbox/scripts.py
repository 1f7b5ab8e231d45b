"""A script's source, and the text around it that makes it a function."""

import re

import msgspec

_FRAME = re.compile(r"<input>:(\d+)")


class Script(msgspec.Struct, frozen=True):
    """The inside of an async function with these parameters, or with `expression` the value that it returns."""

    source: str
    parameters: tuple[str, ...] = ("ctx",)
    expression: bool = False

    def function(self) -> str:
        """An expression whose value is the function. The source begins on its first line."""
        return f"({{async body{self._tail('()')}}}).body"

    def proofs(self) -> list[str]:
        """Programs that all compile only if the source is whole, and stays inside its function.

        After a brace that closed the function early, an object literal needs a comma or another brace, and a
        declaration allows neither. Likewise, no bracket closes both a parenthesis and an array.
        """
        declarations = [f"async function body{self._tail(pair)}" for pair in ("()", "[]")[: 1 + self.expression]]
        return [*declarations, self.function()]

    def line_in(self, stack: str) -> int | None:
        """The line of the innermost frame that is the script's own."""
        frame = _FRAME.search(stack)
        return max(1, min(int(frame[1][:9]), self.source.rstrip().count("\n") + 1)) if frame else None

    def _tail(self, brackets: str) -> str:
        inside = f"return {brackets[0]}{self.source}\n{brackets[1]}" if self.expression else f"{self.source}\n"
        return f"({','.join(self.parameters)}){{{inside}}}"
