#!/usr/bin/env python3
"""Runs the benchmarks, each beside its peers, and prints the tables of the manual.

It needs a build with -DHAMLET_BENCH=ON, the Python of that build's GDAL, and the real imagery in
HAMLET_DATA. With no names, it runs the usual ones that suit this machine. Flags
after the names go to their scripts.
"""

import argparse
import itertools
import os
import platform
import shutil
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
GPU = shutil.which("nvidia-smi") is not None
DEVICE = "cuda" if GPU else "cpu"

SUITES = {
    "gpu": ["gpu/run.py"],
    "cpu": ["cpu/run.py"],
    "pipeline": [f"pipeline/{name}.py --device {DEVICE}" for name in ("run", "models")],
    "floors": [f"pipeline/floors.py --device {DEVICE}"],
    "sizes": [f"pipeline/sizes.py --device {DEVICE}"],
    "doors": [f"pipeline/doors.py --device {DEVICE}"],
    "clients": [f"pipeline/clients.py --device {DEVICE}"],
    "network": ["network/cpu.py"],
    "network-gpu": ["network/gpu.py"],
    "onnx": ["pipeline/onnx_loop.py"],
    "ndvi": ["ndvi/run.py"],
    "components": [
        "components/run.py cpu read large",
        *(["components/run.py gpu shapes density"] if GPU else []),
    ],
    "psrm": ["psrm/run.py --device cpu", *(["psrm/run.py --device cuda"] if GPU else [])],
    "psrm-command": [f"psrm/command.py --device {DEVICE}"],
    "detection": ["psrm/detect.py"],
    "map": ["map/run.py"],
    "map-peer": ["map/peer.py"],
    "wide": ["map/wide.py"],
    "scenes": ["scenes/collars.py", "scenes/small_files.py"],
    "polygons": ["polygons/run.py"],
    "zones": ["zones/run.py"],
    "counting": ["accuracy/counting.py"],
    "objects": ["accuracy/objects.py"],
    "tuning": ["tuning/accuracy.py"],
    "missed": ["tuning/missed.py"],
    "tuning-speed": ["tuning/speed.py"],
    "change": ["accuracy/change.py", "map/since.py"],
    "villages": ["accuracy/villages.py", "accuracy/cloud.py"],
    "accuracy": [
        f"accuracy/{name}.py"
        for name in ("buildings", "robustness", "dubai", "formats", "training_time", "regions")
    ],
    "labels": [
        f"accuracy/{name}.py" for name in ("correction", "rough_labels", "intervals", "features")
    ],
}
USUAL = ["gpu", "cpu", "pipeline"] if GPU else ["cpu", "pipeline"]


def describe_hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    parts = [f"{next(names, platform.machine())}, {len(os.sched_getaffinity(0))} threads"]
    if GPU:
        query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
        parts += subprocess.check_output(query, text=True).splitlines()
    return "; ".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(SUITES)}")
    words = sys.argv[1:]
    names = list(itertools.takewhile(lambda word: not word.startswith("-"), words))
    flags = words[len(names) :] if names else []
    names = parser.parse_args(names or words).names or USUAL
    search_path = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": search_path}
    if unknown := [name for name in names if name not in SUITES]:
        parser.error(f"there is no benchmark {unknown[0]}: choose from {', '.join(SUITES)}")

    print(describe_hardware())
    failed = []
    for command in (command for name in names for command in SUITES[name]):
        print(f"\n## bench/{command}\n", flush=True)
        start = time.perf_counter()
        script = [sys.executable, *command.split(), *flags]
        if subprocess.run(script, cwd=HERE, env=environment).returncode:
            failed.append(command)
        print(f"\n({time.perf_counter() - start:.0f} s)")
    if failed:
        sys.exit(f"failed: {'; '.join(failed)}")


if __name__ == "__main__":
    main()
