"""Where the notebooks, the published results and the runs are."""

from pathlib import Path

_CHECKOUT = Path(__file__).parents[3]


def home() -> Path:
    """Return the checkout, if the package is installed from one in place; otherwise the working directory."""
    return _CHECKOUT if (_CHECKOUT / "run_all.sh").exists() else Path.cwd()


def bundled() -> Path:
    """Return what holds `notebooks/` and `data/`: the checkout, or a wheel's own copy."""
    copy = Path(__file__).parents[1] / "bundle"
    return copy if copy.exists() else _CHECKOUT
