"""The error that the library raises for anything a user can mend."""


class DomainLMError(ValueError):
    """A problem with the user's input or setup. The message is one line and names the cause."""
