"""Steps of a review, performed through the real window."""

import numpy as np
import pandas as pd
from PySide6.QtWidgets import QApplication


def get_verdicts(app):
    review = app.session.verdicts.review
    return {app.session.dataset.ids[item]: review.verdict(item) for item in np.flatnonzero(review.codes)}


def give_verdict(app, key, *item_ids):
    for item_id in item_ids:
        app.session.selection.select([app.session.dataset.ids.get_loc(item_id)])
        app.press(key)


def reimport(app, **options):
    app.menu("Import options")
    app.dialog().panel.set_options(options)
    app.wait_until_idle()
    app.dialog().accept()
    app.wait_until_idle()


def write_plates(directory, seeds):
    """Write one 96-well grid for each of `seeds`, one below another."""
    plates = (np.random.default_rng(seed).normal(1, 0.1, (8, 12)).round(3) for seed in seeds)
    path = directory / "plates.csv"
    path.write_text("\n".join(pd.DataFrame(plate, list("ABCDEFGH"), range(1, 13)).to_csv() for plate in plates))
    return path


def paint_layout(app):
    app.compare("Lay out the plate")
    labels = pd.DataFrame([["Left"] * 6 + ["Right"] * 6] * 8, list("ABCDEFGH"), range(1, 13))
    QApplication.clipboard().setText(labels.to_csv(sep="\t"))
    app.answer("Paste")
    app.answer("Apply")
