"""Saving a trained adapter in the small form in which the kit ships one."""

from pathlib import Path

from factlab.core.files import read_json, write_json


def require_empty(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty; name a new folder for the adapter")


def save_small(adapter: Path, out: Path) -> None:
    """Copy an adapter's configuration, and its weights at half precision."""
    from safetensors.torch import load_file, save

    weights = load_file(adapter / "adapter_model.safetensors")
    (out / "adapter_model.safetensors").write_bytes(save({name: each.half() for name, each in weights.items()}))
    write_json(out / "adapter_config.json", read_json(adapter / "adapter_config.json"))
