"""Runs the speed benchmarks, each beside its baseline in one process. Use an idle machine."""

import argparse
import os
import platform
from pathlib import Path

import pandas as pd
import torch
import training_speed
import verifier_speed

from factlab import Run
from factlab.report.report import write_csv

parser = argparse.ArgumentParser(prog="./run_all.sh bench", description=__doc__)
parser.add_argument("--data", type=Path, help="a folder with the labelled sets; adds the verifier's benchmark")
parser.add_argument("--out", help="a run of the world profile, which gets speed.csv; by default, runs/world")
options = parser.parse_args()

run = Run("world", out=options.out)
rows = training_speed.measure(run) + (verifier_speed.measure(options.data) if options.data else [])
table = pd.DataFrame(rows)
processor = f"{os.cpu_count()} {platform.machine()} cores, {torch.backends.cpu.get_cpu_capability()}"
hardware = torch.cuda.get_device_name() if torch.cuda.is_available() else processor
table = table.assign(ratio=table.baseline_s / table.ours_s, hardware=hardware).round(3)
write_csv(table, run.out / "speed.csv")
print(table.to_string(index=False))
