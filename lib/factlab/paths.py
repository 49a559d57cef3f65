"""Where the notebooks, the published results and the runs are."""

from pathlib import Path


def home() -> Path:
    """The checkout, if the package is installed from one in place; otherwise the working directory."""
    checkout = Path(__file__).parents[2]
    return checkout if (checkout / "run_all.sh").exists() else Path.cwd()
