"""Spread one number over many finite choices."""

from simlab.live.instances.schemas import NoInstanceError


class Digits:
    """Each choice uses up one digit of the variant. `values` counts what has been made."""

    def __init__(self, variant: int) -> None:
        self.digits = variant
        self.values = 0

    def pick(self, options: int) -> int:
        if options < 1:
            raise NoInstanceError
        self.digits, digit = divmod(self.digits, options)
        return digit
