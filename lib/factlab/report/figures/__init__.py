"""Each figure, and the result tables that it is drawn from."""

from collections.abc import Callable
from functools import partial

from matplotlib.axes import Axes

from factlab.report.figures import checkrlm, judges, klcf, knowrl, overall, recrit

# A figure needs its first table, and is given None for a later one that is absent. With nothing to draw it has no axes.
FIGURES: dict[str, tuple[Callable[..., list[Axes]], *tuple[str, ...]]] = {
    "exposure": (knowrl.exposure, "base_model"),
    "judge_calibration": (judges.judge_calibration, "agreement"),
    "judge_speed": (judges.judge_speed, "agreement"),
    "checkrlm": (checkrlm.checkrlm, "checkrlm"),
    "checkrlm_timing": (checkrlm.checkrlm_timing, "checkrlm"),
    "checkrlm_cost": (checkrlm.checkrlm_cost, "checkrlm", "checkrlm_times"),
    "checkrlm_hops": (checkrlm.checkrlm_hops, "checkrlm_hops"),
    "checker_repairs": (checkrlm.checker_repairs, "checker_repairs"),
    "checklists": (klcf.checklists, "checklists"),
    "truthfulness": (klcf.truthfulness, "truthfulness"),
    "klcf": (klcf.klcf, "klcf"),
    "klcf_training": (klcf.klcf_training, "klcf_training"),
    "reward_times": (klcf.reward_times, "reward_times"),
    "knowrl": (knowrl.knowrl, "knowrl"),
    "knowrl_exposure": (knowrl.knowrl_exposure, "knowrl"),
    "knowrl_training": (knowrl.knowrl_training, "knowrl_training"),
    "knowrl_steps": (knowrl.knowrl_steps, "knowrl_steps"),
    "recrit": (recrit.recrit, "recrit"),
    "recrit_quadrants": (recrit.recrit_quadrants, "recrit"),
    "recrit_training": (recrit.recrit_training, "recrit_training"),
    "recrit_timelines": (recrit.recrit_timelines, "recrit_timelines"),
    "head_to_head": (overall.head_to_head, "all"),
    "judge_errors": (overall.judge_errors, "judge_errors"),
    "ledger": (overall.ledger, "claims"),
    **{
        f"{paper}_beside_published": (partial(overall.beside_published, paper), paper)
        for paper in ("checkrlm", "klcf", "knowrl", "recrit")
    },
}
