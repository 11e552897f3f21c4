"""Times the real window, and prints a Markdown table.

    xvfb-run -s "-screen 0 1366x768x24" python tests/benchmarks/window.py [PART ...]

Each part runs in a process of its own. An interaction is timed from the input until the window has been painted, with
the worker's time included; the figure is the median of several.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path[:1] = [str(ROOT / directory) for directory in ("core", "gui", "resources", "tests")]
REPEAT_COUNT = 9
MEMORY_ROUND_COUNT = 50


def report_time(description, seconds, target):
    print_row(description, f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms", target)


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


class StallMonitor:
    """Measures the longest interval between the ticks of a 5 ms timer, which is the longest event loop stall."""

    def __enter__(self):
        from PySide6.QtCore import QTimer

        self.longest, self._last, self._timer = 0.0, time.perf_counter(), QTimer(interval=5)
        self._timer.timeout.connect(self._tick)
        self._timer.start()
        return self

    def __exit__(self, *_):
        self._tick()
        self._timer.stop()

    def _tick(self):
        now = time.perf_counter()
        self.longest, self._last = max(self.longest, now - self._last), now


def start_app():
    from oddsift_gui.app import create_application
    from window_driver import Driver

    create_application()
    return Driver()


def write_table(directory, rows, columns, seed=0):
    import numpy as np
    import pyarrow.csv

    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, 4)) @ random.normal(size=(4, columns)) + random.normal(0, 0.3, (rows, columns))
    values[:: rows // 10, 0] += 8
    path = directory / f"table {rows} {seed}.csv"
    pyarrow.csv.write_csv(pyarrow.table({f"m{index}": column.round(4) for index, column in enumerate(values.T)}), path)
    return path


def measure_seconds(app, action):
    start = time.perf_counter()
    action()
    app.wait_until_idle()
    return time.perf_counter() - start


def measure_interactions(app, label, **actions):
    for name, action in actions.items():
        seconds = statistics.median(
            measure_seconds(app, lambda iteration=iteration, action=action: action(iteration))
            for iteration in range(REPEAT_COUNT)
        )
        report_time(f"{label}: {name.replace('_', ' ')}", seconds, "50 ms")


def measure_plot_interactions(app, label, title):
    from PySide6.QtCore import QPointF

    plot = app.view(title).plot
    measure_interactions(
        app,
        label,
        pan=lambda iteration: plot.pan(QPointF(8, 4)),
        zoom=lambda iteration: plot.zoom(0.3),
        select=lambda iteration: app.session.selection.select([iteration * 997]),
    )


def make_scroll_action(grid):
    bar = grid.verticalScrollBar()
    return lambda iteration: bar.setValue(bar.maximum() * (iteration + 1) // (REPEAT_COUNT + 1))


def benchmark_start_up(directory):
    """The child process prints the time of its window's first paint."""
    times = []
    for _ in range(4):
        start_time = time.time()
        times.append(json.loads(subprocess.check_output([sys.executable, __file__, "--first-paint"])) - start_time)
    report_time("Start to a visible window", statistics.median(times[1:]), "1 s")


def print_first_paint_time():
    app = start_app()
    from PySide6.QtTest import QTest

    QTest.qWaitForWindowExposed(app.window)
    app.window.repaint()
    print(time.time())
    app.quit()


def benchmark_first_ranking(directory):
    from window_driver import wait_until

    app = start_app()
    with StallMonitor() as stalls:
        app.wait_until_idle()
    report_time("Longest pause while the libraries load", stalls.longest, "100 ms")
    for seed, when in enumerate(("first", "second")):
        path, before = write_table(directory, 5000, 30, seed), app.window.document
        with StallMonitor() as stalls:
            start = time.perf_counter()
            app.drop(path, wait=False)
            wait_until(lambda before=before: app.window.document is not before and len(app.session.listing.items))
            early = time.perf_counter() - start
            app.wait_until_idle()
        report_time(f"5,000 x 30, {when} file: drop to a ranking", early, "1 s")
        report_time(f"5,000 x 30, {when} file: drop to the final ranking", time.perf_counter() - start, "")
        report_time(f"5,000 x 30, {when} file: longest pause", stalls.longest, "100 ms")
    with StallMonitor() as stalls:
        app.choose(app.setting("method").editor, "deep-autoencoder")
    report_time("Longest pause while training", stalls.longest, "100 ms")
    app.drop(write_table(directory, 10_000, 30))
    for text, suffix in (("Report as PDF", "pdf"), ("Ranking", "xlsx"), ("Save project", "oddsift")):
        app.menu(text)
        with StallMonitor() as stalls:
            app.choose_file(directory / f"out.{suffix}")
        report_time(f"10,000 x 30: longest pause while writing .{suffix}", stalls.longest, "100 ms")
    app.quit()


def write_csv(frame, path):
    frame.to_csv(path, index=False)
    return path


def write_plate(directory, seed):
    import numpy as np
    import pandas as pd

    random, (rows, columns) = np.random.default_rng(seed), np.divmod(np.arange(96), 12)
    cycles = random.uniform(18, 30, 32).repeat(3) + random.normal(0, 0.1, 96) + 2 * (np.arange(96) == 40)
    wells = [f"{'ABCDEFGH'[row_index]}{column + 1}" for row_index, column in zip(rows, columns, strict=True)]
    labels = {
        "Well": wells,
        "Sample": [f"S{row_index}" for row_index in rows],
        "Target": [f"T{column_index // 3}" for column_index in columns],
    }
    return write_csv(pd.DataFrame({**labels, "Cq": cycles.round(2)}), directory / f"plate {seed}.csv")


def benchmark_triplicates(directory):
    app, paths = start_app(), [write_plate(directory, seed) for seed in range(REPEAT_COUNT)]
    app.wait_until_idle()
    with StallMonitor() as stalls:
        first, *later = (measure_seconds(app, lambda path=path: app.drop(path, wait=False)) for path in paths)
    report_time("A plate of triplicates, as the first file: drop to the answer", first, "500 ms")
    report_time("A plate of triplicates, as a later file: drop to the answer", statistics.median(later), "500 ms")
    report_time("A plate of triplicates: longest pause", stalls.longest, "100 ms")
    app.quit()


def benchmark_correcting(directory):
    from oddsift.results.finding import Edit
    from window_driver import wait_until

    app = start_app()
    app.drop(write_table(directory, 5000, 30))
    app.view("Data")
    ranking_times, render_times = [], []
    with StallMonitor() as stalls:
        for iteration in range(REPEAT_COUNT):
            before, start = app.session.listing.items, time.perf_counter()
            app.session.correct([Edit(500 * iteration, "m0", "0.5")], "Typing error")
            wait_until(lambda before=before: app.session.listing.items is not before)
            app.window.repaint()
            ranking_times.append(time.perf_counter() - start)
            app.wait_until_idle()
            render_times.append(time.perf_counter() - start)
    report_time(
        "5,000 x 30: a corrected cell to the new headline and ranking", statistics.median(ranking_times), "500 ms"
    )
    report_time("5,000 x 30: a corrected cell to the new tints and picture", statistics.median(render_times), "")
    report_time("5,000 x 30: longest pause meanwhile", stalls.longest, "100 ms")
    app.quit()


def write_large_experiments(directory):
    """Yields a name and a file."""
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    doses, compounds = np.tile(np.repeat(1000 / 3.0 ** np.arange(8), 3), 1000), np.arange(24_000) // 24
    signal = 100 / (1 + random.lognormal(3, 1, 1000)[compounds] / doses) + random.normal(5, 2, len(doses))
    series = {"Compound": [f"C{compound}" for compound in compounds], "Dose": doses.round(3), "Signal": signal.round(1)}
    yield "1,000 dose series", write_csv(pd.DataFrame(series), directory / "doses.csv")

    counts = random.poisson(random.lognormal(4, 1.5, (20_000, 1)) * random.gamma(30, 1 / 30, (20_000, 200)))
    genes = pd.DataFrame(counts).add_prefix("S").reset_index(names="gene_id")
    genes["gene_id"] = [f"ENSG{gene:011}" for gene in genes["gene_id"]]
    yield "20,000 genes x 200 samples", write_csv(genes, directory / "genes.csv")

    runs = pd.DataFrame(random.normal(50, 1, (100_000, 8)).round(2)).add_prefix("m")
    runs["m0"] += np.linspace(0, 2, len(runs)).round(2)
    runs["Date"] = pd.date_range("2020-01-01", periods=len(runs), freq="10min")
    runs["Batch"] = [f"B{run // 500}" for run in range(len(runs))]
    yield "100,000 runs in 200 batches", write_csv(runs, directory / "runs.csv")


def benchmark_every_view(directory):
    app = start_app()
    for label, path in write_large_experiments(directory):
        app.wait_until_idle()
        with StallMonitor() as stalls:
            seconds = measure_seconds(app, lambda path=path: app.drop(path, wait=False))
        report_time(f"{label}: drop to the answer", seconds, "5 s")
        report_time(f"{label}: longest pause meanwhile", stalls.longest, "100 ms")
        app.menu("Exclude")
        times, longest = {}, {}
        for title in app.workspace.views.titles[::-1]:
            with StallMonitor() as stalls:
                times[title] = measure_seconds(app, lambda title=title: app.workspace.views.show_view(title))
            longest[title] = stalls.longest
        slowest, most_stalled = (max(durations, key=durations.get) for durations in (times, longest))
        report_time(f"{label}: slowest of {len(times)} views ({slowest})", times[slowest], "")
        report_time(f"{label}: longest pause in any view ({most_stalled})", longest[most_stalled], "100 ms")
        app.menu("Undo")
    app.quit()


def benchmark_cancelling(directory):
    """Cancels at several moments of one run, and times how long the worker takes to be free."""
    from window_driver import wait_until

    app, path = start_app(), write_table(directory, 200_000, 20)
    app.drop(path)
    total_seconds, waits = measure_seconds(app, lambda: app.drop(path)), {}
    for step in range(1, 12):
        app.drop(path, wait=False)
        deadline = time.perf_counter() + total_seconds * step / 12
        wait_until(lambda deadline=deadline: time.perf_counter() > deadline)
        for job in app.window.jobs.titled_jobs:
            app.window.progress.cancel()
            waits[
                measure_seconds(app, lambda: app.window.jobs.start("probe", lambda _: None, executor_name="analysis"))
            ] = job.stage
    report_time(f"200,000 x 20: slowest of {len(waits)} cancels ({waits[max(waits)]})", max(waits), "500 ms")
    app.quit()


def benchmark_million(directory):
    app, label = start_app(), "1,000,000 rows"
    path = write_table(directory, 1_000_000, 20)
    app.wait_until_idle()
    with StallMonitor() as stalls:
        app.drop(path)
    report_time(f"{label}: longest pause from drop to final ranking", stalls.longest, "100 ms")
    measure_plot_interactions(app, label, "Map")
    ranking, orders = app.workspace.ranking, ("As in the file", "Most usual first", "Strangest first")
    measure_interactions(
        app,
        label,
        scroll=make_scroll_action(ranking.list),
        sort=lambda iteration: ranking.order.choose(orders[iteration % 3]),
    )
    view = app.view("Data")
    sort = view.table.horizontalHeader().sectionClicked
    with StallMonitor() as stalls:
        measure_interactions(
            app, label, scroll_the_data=make_scroll_action(view.table), sort_by_a_measurement=sort.emit
        )
    report_time(f"{label}: longest pause in those two", stalls.longest, "100 ms")
    app.quit()


def benchmark_curves(directory):
    import numpy as np
    import pandas as pd

    random, axis = np.random.default_rng(0), np.arange(400, 1400)
    values = np.sin(axis / 90) * random.normal(1, 0.1, (10_000, 1)) + random.normal(0, 0.02, (10_000, 1000))
    values[::1000] += np.exp(-(((axis - 800) / 30) ** 2))
    pd.DataFrame(values.round(3), columns=axis).to_csv(directory / "curves.csv", index=False)
    app = start_app()
    app.drop(directory / "curves.csv")
    measure_plot_interactions(app, "10,000 curves x 1,000 points", "Curves")
    app.quit()


def benchmark_thumbnails(directory):
    import numpy as np
    from PIL import Image

    random = np.random.default_rng(0)
    for item in range(20_000):
        Image.fromarray(random.integers(80, 120, (48, 48), np.uint8)).save(directory / f"{item}.bmp")
    app = start_app()
    app.drop(directory)
    tiles = app.view("Gallery").tiles
    measure_interactions(
        app, "20,000 thumbnails", scroll=make_scroll_action(tiles), select=lambda iteration: app.session.listing.step(1)
    )
    app.quit()


def benchmark_memory(directory):
    import psutil

    app, path, sizes = start_app(), write_table(directory, 5000, 30), []
    for _ in range(MEMORY_ROUND_COUNT):
        app.drop(path)
        for title in app.workspace.views.titles:
            app.view(title)
        app.menu("Close")
        sizes.append(psutil.Process().memory_info().rss / 1e6)
    early, late = statistics.median(sizes[5:10]), statistics.median(sizes[-5:])
    print_row("Memory in rounds 6 to 10, and 46 to 50 of open, analyse, close", f"{early:.0f}, {late:.0f} MB", "flat")
    app.quit()


BENCHMARKS = (
    benchmark_start_up,
    benchmark_first_ranking,
    benchmark_triplicates,
    benchmark_correcting,
    benchmark_every_view,
    benchmark_cancelling,
    benchmark_million,
    benchmark_curves,
    benchmark_thumbnails,
    benchmark_memory,
)
PARTS = {part.__name__.removeprefix("benchmark_"): part for part in BENCHMARKS}


def main(arguments):
    if arguments == ["--first-paint"]:
        print_first_paint_time()
    elif arguments[:1] == ["--part"]:
        with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as directory:
            os.environ["ODDSIFT_HOME"] = home
            PARTS[arguments[1]](Path(directory))
    else:
        print_row("What", "Measured", "Target")
        print_row("---", "---:", "---:")
        for part in arguments or PARTS:
            subprocess.run([sys.executable, __file__, "--part", part], check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
