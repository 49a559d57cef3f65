"""Loading the Python modules that a profile names."""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType


def load_module(source: str) -> ModuleType:
    """Import a module by its name, such as `my_package.brief`, or by its file, such as `ideas/brief.py`."""
    if not source.endswith(".py"):
        try:
            return import_module(source)
        except ModuleNotFoundError as error:
            raise ValueError(f"{source} cannot be imported ({error}); install it, or give its .py file") from None
    path = Path(source).expanduser().resolve()
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {source}")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    module = import_module(path.stem)
    if Path(getattr(module, "__file__", None) or "").resolve() != path:
        raise ValueError(f"{source} has the name of another Python module; rename it")
    return module
