"""Takes the manual's screenshots of the real window, showing generated examples.

xvfb-run -s "-screen 0 1366x768x24" python docs/images/make_screenshots.py
"""

import os
import sys
import tempfile
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
PICTURES = {
    "window": "blood_panel",
    "elisa": "elisa_plate",
    "omics": "gene_counts",
    "runs": "control_runs",
    "curves": "curves_by_shift",
    "images": "cell_images",
}
sys.path[:1] = [str(FOLDER.parents[1] / root) for root in ("core", "gui", "resources", "tests")]


def main():
    from PIL import Image

    from experiment_samples import make_growth, write_csv
    from oddsift_gui.app import create_application
    from window_driver import Driver

    def take(name, widget=None):
        app.wait_until_idle()
        path = FOLDER / f"{name}.png"
        (widget or app.window).grab().save(str(path))
        Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3).save(path, optimize=True)

    create_application()
    app = Driver()
    for picture, example in PICTURES.items():
        app.window.opener.open_example(example)
        app.wait_until_idle()
        if picture == "images":
            app.press("Down")  # the second has a region to tint
        if picture == "elisa":
            app.session.selection.select([app.session.dataset.ids.get_loc("C2")])  # the standard that is off the curve
            app.view("Dose curve")
        take(picture)
    app.drop(write_csv(make_growth(), Path(os.environ["ODDSIFT_HOME"]), "growth.csv"))
    take("subjects")
    app.click("Change", app.workspace.header)
    take("design", app.dialog())
    app.answer("Close")
    app.window.opener.open_example("treatments")
    app.wait_until_idle()
    app.press("X", "Up")
    app.view("With and without")
    app.menu("Dark")
    take("review")
    app.quit()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["ODDSIFT_HOME"] = home
        main()
