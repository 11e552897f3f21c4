"""A dialog that explains the Westgard rules and their limitations."""

from PySide6.QtWidgets import QFormLayout, QWidget

from oddsift.routine.findings import CHART_HELP_TEXT, RULE_DESCRIPTIONS
from oddsift_gui.widgets.basic import STRETCH, create_button, create_column, create_label, create_row
from oddsift_gui.widgets.dialogs import Dialog


class RulesDialog(Dialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        rules = QFormLayout(horizontalSpacing=16)
        for rule, meaning in RULE_DESCRIPTIONS.items():
            rules.addRow(create_label(rule, "heading"), create_label(meaning))
        parts = create_label("The Westgard rules", "title"), rules, create_label(CHART_HELP_TEXT, wrap=True)
        self.setLayout(
            create_column(*parts, create_row(STRETCH, create_button("Close", self.accept)), spacing=14, margin=20)
        )
