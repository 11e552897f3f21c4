"""Whole processes, file to ranking, with peak memory: speed.py [peers] [scale] [methods]

Needs a POSIX system, and for the peers pyod and fdasrsf. The window's own figures come from window.py.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from labelled_sets import print_table
from PIL import Image
from simulated_sets import generate_factor_data

from oddsift.detectors import METHODS

sys.path.insert(0, str(Path(__file__).parents[1]))
from design_samples import make_dose_series

MAIN = Path(__file__).parents[2] / "main.py"
SCRATCH = tempfile.TemporaryDirectory()
SCRATCH_DIRECTORY = Path(SCRATCH.name)
RNG = np.random.default_rng(7)
API = "import sys, oddsift; oddsift.scan(sys.argv[1]).to_frame()"
WINDOW = """import sys, window
app = window.start_app()
app.drop(sys.argv[1])
assert not app.session.result.preliminary
app.window.close()"""
LAUNCHER = """import os, subprocess, sys
_, code, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(used.ru_maxrss)
sys.exit(code != 0)"""
ENGINE = "from pyod.utils.ad_engine import ADEngine; ADEngine().investigate(X)"
AUTOENCODER = "from pyod.models.auto_encoder import AutoEncoder; AutoEncoder(verbose=0).fit(X)"
LOF = """from sklearn import decomposition, neighbors
neighbors.LocalOutlierFactor(int(0.75 * len(X)), n_jobs=-1).fit(decomposition.PCA(2).fit_transform(X))"""
ELASTIC = """from fdasrsf.curve_functions import elastic_distance_curve
shapes = X[:, 1:].reshape(-1, 200, 2)
[elastic_distance_curve(a.T.copy(), b.T.copy()) for at, a in enumerate(shapes) for b in shapes[:at]]"""
READ_FILES = "import sys, pathlib, pandas; [pandas.read_csv(file) for file in pathlib.Path(sys.argv[1]).iterdir()]"
PEER = "import sys, pandas; X = pandas.read_csv(sys.argv[1]).to_numpy()\n"


@cache
def write_table(rows, columns):
    path = SCRATCH_DIRECTORY / f"table{rows}x{columns}.csv"
    pd.DataFrame(generate_factor_data(RNG, rows, 5, columns, 0.5).round(3)).add_prefix("m").to_csv(path, index=False)
    return path


@cache
def write_curves(count, points):
    path = SCRATCH_DIRECTORY / f"curves{count}.csv"
    values = RNG.normal(size=(count, 4)) @ np.sin(np.outer([1, 2, 5, 9], np.linspace(0, 3, points)))
    values += RNG.normal(0, 0.05, values.shape)
    pd.DataFrame(values.round(3), columns=400 + 2 * np.arange(points)).to_csv(path, index=False)
    return path


@cache
def write_curve_files(count):
    (directory := SCRATCH_DIRECTORY / f"curve files {count}").mkdir()
    axis = np.arange(300, 700, 2)
    for item in range(count):
        values = np.sin(axis / 40) * RNG.normal(1, 0.05) + RNG.normal(0, 0.01, len(axis))
        rows = "".join(f"{wavelength},{value:.4f}\n" for wavelength, value in zip(axis, values, strict=True))
        (directory / f"{item}.csv").write_text(f"nm,Absorbance\n{rows}")
    return directory


def write_groups(count, size):
    frame, path = pd.read_csv(write_table(count * size, 20)), SCRATCH_DIRECTORY / "groups.csv"
    frame += RNG.normal(0, 3, (count, 20)).round(3).repeat(size, axis=0)
    frame.round(3).assign(Strain=np.repeat([f"s{group}" for group in range(count)], size)).to_csv(path, index=False)
    return path


def write_gene_counts(genes, samples):
    counts = RNG.poisson(RNG.lognormal(4, 2, (genes, 1)) * RNG.gamma(20, 0.05, (genes, samples)))
    frame = pd.DataFrame(counts).add_prefix("s").add_prefix("g", axis=0).rename_axis("gene")
    frame.to_csv(path := SCRATCH_DIRECTORY / "counts.csv")
    return path


def write_doses(series):
    make_dose_series(RNG, series, 10, 2)[0].to_csv(path := SCRATCH_DIRECTORY / "doses.csv", index=False)
    return path


@cache
def write_shapes(count):
    path, angle = SCRATCH_DIRECTORY / f"shapes{count}.csv", np.linspace(1, 16, 200)
    radii = angle + RNG.normal(0, 0.2, (count, 3)) @ np.sin(np.outer([1, 2.5, 4], angle))
    points = {
        "shape": np.arange(count).repeat(200),
        "x": (radii * np.cos(angle)).ravel(),
        "y": (radii * np.sin(angle)).ravel(),
    }
    pd.DataFrame(points).to_csv(path, index=False)
    return path


@cache
def write_graphs(count):
    (directory := SCRATCH_DIRECTORY / f"graphs{count}").mkdir()
    for item in range(count):
        nx.write_graphml(nx.gnp_random_graph(int(RNG.integers(15, 35)), 0.12, seed=item), directory / f"{item}.graphml")
    return directory


@cache
def write_images(count, side):
    (directory := SCRATCH_DIRECTORY / f"images{count}").mkdir()
    noise = RNG.integers(0, 8, (side, side), dtype=np.uint8)
    for item in range(count):
        image = Image.fromarray(RNG.integers(40, 200, (12, 12), dtype=np.uint8)).resize((side, side))
        Image.fromarray(np.asarray(image) + noise).save(directory / f"{item}.png", compress_level=1)
    return directory


def measure_process(*arguments):
    """Return seconds and peak gigabytes.

    The peak is read from a fresh launcher, since a child inherits its parent's.
    """
    environment = os.environ | {"ODDSIFT_HOME": str(SCRATCH_DIRECTORY / "home"), "QT_QPA_PLATFORM": "offscreen"}
    start = time.perf_counter()
    command = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=Path(__file__).parent)
    if process.returncode:
        sys.exit(process.stderr)
    return time.perf_counter() - start, int(process.stdout) / 1e6


def measure_command_line(path, **settings):
    pairs = [part for name, value in settings.items() for part in ("--set", f"{name}={value}")]
    return measure_process(MAIN, "scan", path, *pairs, "--out", SCRATCH_DIRECTORY / "ranking.csv")


def format_cost(cost_values):
    return "{:.1f} s, {:.2f} GB".format(*cost_values)


def format_comparison(oddsift_cost, peer_cost):
    return {
        "Oddsift": format_cost(oddsift_cost),
        "peer": format_cost(peer_cost),
        "times as fast": f"{peer_cost[0] / oddsift_cost[0]:.1f}",
    }


def measure_interfaces(path):
    costs = {
        "command line": measure_command_line(path),
        "Python API": measure_process("-c", API, path),
        "window": measure_process("-c", WINDOW, path),
    }
    return {interface: format_cost(cost_values) for interface, cost_values in costs.items()}


def benchmark_peers():
    jobs = {
        "`auto`, 500 × 20; PyOD `ADEngine`": (write_table(500, 20), {}, ENGINE),
        "`auto`, 100,000 × 20; PyOD `ADEngine`": (write_table(100_000, 20), {}, ENGINE),
        "`mse-eig`, 100,000 × 20; PyOD `AutoEncoder`": (
            write_table(100_000, 20),
            {"method": "mse-eig"},
            AUTOENCODER,
        ),
        "`mds-lof`, 12,000 × 20; scikit-learn": (write_table(12_000, 20), {"method": "mds-lof", "scale": "none"}, LOF),
        "elastic, 40 shapes; fdasrsf": (write_shapes(40), {"method": "mds-lof"}, ELASTIC),
    }
    rows = {}
    for job, (path, settings, peer) in jobs.items():
        oddsift_cost, peer_cost = (
            min(measure_command_line(path, **settings) for _ in range(2)),
            measure_process("-c", PEER + peer, path),
        )
        rows[job] = format_comparison(oddsift_cost, peer_cost)
    oddsift_cost, peer_cost = (
        measure_command_line(write_curve_files(10_000)),
        measure_process("-c", READ_FILES, write_curve_files(10_000)),
    )
    rows["10,000 curve files; pandas merely reading them"] = format_comparison(oddsift_cost, peer_cost)
    print_table("Against peers", pd.DataFrame(rows).T)


def benchmark_scale():
    jobs = {
        "5,000 × 30": lambda: write_table(5000, 30),
        "100,000 × 20": lambda: write_table(100_000, 20),
        "1,000,000 × 20": lambda: write_table(1_000_000, 20),
        "40,000 × 20": lambda: write_table(40_000, 20),
        "the same in 2,000 groups": lambda: write_groups(2000, 20),
        "1,000 dose series": lambda: write_doses(1000),
        "20,000 genes × 200 samples": lambda: write_gene_counts(20_000, 200),
        "10,000 curves × 1,000 points": lambda: write_curves(10_000, 1000),
        "5,000 small graphs": lambda: write_graphs(5000),
        "300 shapes": lambda: write_shapes(300),
        "2,000 one-megapixel images": lambda: write_images(2000, 1000),
    }
    print_table("`auto` at scale", pd.DataFrame({job: measure_interfaces(make()) for job, make in jobs.items()}).T)


def benchmark_methods():
    inputs = {
        "500 × 20": write_table(500, 20),
        "100,000 × 20": write_table(100_000, 20),
        "2,000 curves": write_curves(2000, 500),
        "40 shapes": write_shapes(40),
        "500 graphs": write_graphs(500),
        "200 images": write_images(200, 256),
    }
    rows = {
        method: {name: f"{measure_command_line(path, method=method)[0]:.1f}" for name, path in inputs.items()}
        for method in ("auto", *METHODS)
    }
    print_table("Seconds for each method, by command line", pd.DataFrame(rows).T)


if __name__ == "__main__":
    for name, run_benchmark in {
        "peers": benchmark_peers,
        "scale": benchmark_scale,
        "methods": benchmark_methods,
    }.items():
        if name in sys.argv[1:] or not sys.argv[1:]:
            run_benchmark()
