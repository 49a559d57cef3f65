"""Runs the speed benchmarks, each beside its baseline in one process, with cold caches. Use an idle machine."""

import argparse
import os
import platform
from pathlib import Path

import engine_speed
import generate_speed
import grpo_speed
import pandas as pd
import reward_speed
import scale
import torch
import verifier_speed

from factlab import Run
from factlab.core.files import claim
from factlab.report.export import write_csv

BENCHMARKS = {
    "grpo_step": grpo_speed.tuned_on,
    "grpo_step_360m": grpo_speed.not_tuned_on,
    "grpo_step_other": grpo_speed.other_architecture,
    "fact_reward": reward_speed.fact_reward,
    "klcf_reward": reward_speed.klcf_reward,
    "generate_other": generate_speed.generate_other,
    "checkrlm": engine_speed.checkrlm,
    "recrit_rollout": engine_speed.recrit_rollout,
    "search": scale.search,
    "score_10x": scale.score_ten_times,
    "verifier": verifier_speed.against_bart,
    "verifier_no_bf16": verifier_speed.without_bf16,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="./run_all.sh bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)}; by default, all")
    parser.add_argument("--data", type=Path, help="a folder of benchmark files, in place of the Hub")
    parser.add_argument("--out", help="a run of the small profile, which gets speed.csv; by default, runs/small")
    parser.add_argument("--repeats", type=int, default=5, help="steps or batches, of which the median is kept")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {unknown.pop()}")

    run = Run("small", data=options.data, out=options.out)
    processor = f"{os.cpu_count()} {platform.machine()} cores, {torch.backends.cpu.get_cpu_capability()}"
    hardware = torch.cuda.get_device_name() if torch.cuda.is_available() else processor
    for name in options.names or BENCHMARKS:
        rows = [(name + suffix, *rest) for suffix, *rest in BENCHMARKS[name](run, options.repeats)]
        table = pd.DataFrame(rows, columns=["benchmark", "baseline", "ours_s", "baseline_s"])
        table = table.assign(ratio=table.baseline_s / table.ours_s, hardware=hardware).round(3)
        table[["ours_range_s", "baseline_range_s"]] = [[getattr(each, "range", "") for each in row[2:]] for row in rows]
        print(table.to_string(index=False, header=False), flush=True)
        if (path := claim(run.out) / "speed.csv").exists():
            table = pd.concat([pd.read_csv(path), table]).drop_duplicates(["benchmark", "hardware"], keep="last")
        write_csv(table, path)
