from functools import cache, partial, wraps
from unittest.mock import patch

from factlab.judges.pair_model import PairModel


def loaded_as(**options):
    """Return a decorator under which the judges' models are loaded with these options of `PairModel`."""
    load = cache(partial(PairModel, **options))

    def decorate(work):
        @wraps(work)
        def patched(*arguments):
            with patch("factlab.judges.pair_model.load_pair_model", load):
                return work(*arguments)

        return patched

    return decorate
