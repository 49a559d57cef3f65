"""The world's base model: the one that comes with the kit if it is for these very settings, or else a new one."""

import shutil
from pathlib import Path

from factlab.core.files import write_json
from factlab.core.paths import bundled
from factlab.core.store import Store, stage_name
from factlab.engines.models import Checkpoint
from factlab.training.settings import PretrainSettings
from factlab.world.encyclopedia import World, WorldSettings
from factlab.world.lessons import LessonCounts, curriculum
from factlab.world.prompts import TaughtPrompts

STAGE, REVISION = "base-model", 2
Recipe = tuple[WorldSettings, TaughtPrompts, LessonCounts, PretrainSettings]


def base_model(store: Store, recipe: Recipe) -> Checkpoint:
    def build(folder: Path) -> None:
        if (copy := _shipped(stage_name(STAGE, REVISION, recipe))).is_dir():
            shutil.copytree(copy, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
        else:
            train(recipe, folder)

    return Checkpoint(path=str(store.stage(STAGE, REVISION, recipe, build)), dtype="float32")


def is_shipped(model: Checkpoint) -> bool:
    return not model.adapters and _shipped(model.name).is_dir()


def _shipped(stage: str) -> Path:
    """Return where the kit would keep a ready copy of the stage with this name."""
    return bundled() / "data" / "models" / stage


def train(recipe: Recipe, folder: Path) -> None:
    from factlab.world.pretrain import pretrain
    from factlab.world.tokenizer import build_tokenizer

    world, prompts, counts, settings = recipe
    lessons = curriculum(World(world), prompts, counts)
    write_json(folder / "log.json", pretrain(lessons, build_tokenizer(prompts), settings, world.seed, folder))
