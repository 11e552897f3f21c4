"""The colours of the window and its figures. Data colours come from the colour-blind-safe Okabe-Ito set."""

from dataclasses import dataclass

# Mid-tones that are legible on light and dark backgrounds, so data colours do not depend on the theme.
INLIER_COLOR = "#8ba0b6"
BORDERLINE_COLOR = "#e69f00"
FLAGGED_COLOR = "#e0590b"
BELOW_COLOR = "#2f8fd0"
CATEGORICAL_COLORS = ("#2f8fd0", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56c4e9", "#b5a800", "#8a6fd1")
# Without orange, for figures in which it marks the flagged items.
GROUP_COLOURS = ("#2f8fd0", "#cc79a7", "#009e73", "#b5a800", "#8a6fd1", "#56c4e9", "#8c6d4f")
SEQUENTIAL_COLORS = ("#5a4a9f", "#3b7ab0", "#21a08c", "#7cc054", "#e3c51d")


@dataclass(frozen=True)
class Theme:
    name: str
    window: str
    surface: str
    border: str
    text: str
    muted: str
    hover: str
    accent: str
    on_accent: str
    selection: str
    alert: str
    alert_ground: str
    good: str

    def colour(self, color: str) -> str:
        """Return `color` if it is a hexadecimal colour, or else the value of this theme's field of that name."""
        return color if color.startswith("#") else getattr(self, color)


LIGHT = Theme(
    name="light",
    window="#f3f5f8",
    surface="#ffffff",
    border="#d9dfe7",
    text="#1b2430",
    muted="#5d6a7a",
    hover="#eef2f6",
    accent="#0b68a8",
    on_accent="#ffffff",
    selection="#e0eefa",
    alert="#b84300",
    alert_ground="#fdf0e4",
    good="#007a59",
)
DARK = Theme(
    name="dark",
    window="#14181e",
    surface="#1d232b",
    border="#343d49",
    text="#e6ebf1",
    muted="#9ba8b8",
    hover="#272f39",
    accent="#63b5f0",
    on_accent="#0c1a26",
    selection="#203a52",
    alert="#ff9a57",
    alert_ground="#3a2a1d",
    good="#45c79e",
)
