"""The errors that users see. Each carries a diagnostic that names the cause and the remedy."""

from samehand.diagnostics.diagnostic import Diagnostic


class SamehandError(Exception):
    """Anything that samehand reports instead of a result.

    Takes a `Diagnostic`, or the code and the parameters of one.
    """

    exit_code = 2

    def __init__(self, code: str, /, **parameters: object) -> None:
        self.diagnostic = code if isinstance(code, Diagnostic) else Diagnostic(code, **parameters)
        super().__init__(self.diagnostic)

    @property
    def code(self) -> str:
        return self.diagnostic.code


class UsageError(SamehandError, ValueError):
    """A wrong call: options that are missing, malformed or at odds with each other."""


class FileError(SamehandError):
    """A file that cannot be read or written, or is past a stated limit."""


class Refusal(SamehandError):
    """Input that was read, but that no honest likelihood ratio can be given for."""

    exit_code = 3
