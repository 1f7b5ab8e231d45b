"""What is wrong in a file, and where."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from tenon_model.errors import Reason, TenonError, counted
from tenon_model.jsontext import Document


@dataclass(frozen=True, slots=True, order=True)
class Problem:
    """An error or a warning, at a line of a file."""

    file: str
    line: int
    message: str
    path: str = ""
    """Inside the file's document."""


@dataclass(slots=True)
class Report:
    """The errors and warnings of a package's files."""

    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)

    def refuse_if_any(self) -> None:
        if errors := listed(self.errors):
            message = f"The package has {counted(len(errors), 'problem')}."
            raise TenonError(Reason.INVALID_METADATA, message, issues=errors, warnings=listed(self.warnings))


def listed(problems: Iterable[Problem]) -> list[Document]:
    return [asdict(problem) for problem in sorted(set(problems))]
