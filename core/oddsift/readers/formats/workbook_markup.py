"""What an .xlsx file says beyond its values: hidden rows and columns, formulas without a result, and percentages."""

import io
import re
import zipfile
from dataclasses import dataclass

from oddsift.readers.context import ReadContext, format_quoted_list
from oddsift.readers.formats.safe_xml import parse_xml
from oddsift.wording import format_count

_PERCENT_FORMATS = {"9", "10"}  # that are built in
# A sheet may be hundreds of megabytes, so it is searched and not parsed.
_HIDDEN = re.compile(rb'<(?:\w+:)?(row|col) ([^>]*\bhidden="(?:1|true)"[^>]*)>')
_ATTRIBUTE = re.compile(rb'(\w+)="([^"]*)"')
_FORMULA = re.compile(rb"<c ([^>]*)>\s*<f(?: [^>]*)?(?:/>|>[^<]*</f>)\s*(?:<v>([^<]*))?")
_NUMBER_CELL = re.compile(rb'<c r="([A-Z]+)\d+"[^>]* s="(\d+)"[^>]*>\s*<[vf]')


@dataclass(frozen=True)
class WorkbookMarkup:
    archive: zipfile.ZipFile
    members: dict[str, str]  # by the name of the sheet

    @classmethod
    def from_bytes(cls, data: bytes) -> WorkbookMarkup | None:
        """Return None if `data` is a workbook in another format."""
        if not data.startswith(b"PK"):
            return None
        archive = zipfile.ZipFile(io.BytesIO(data))
        if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(archive.namelist()):
            return None
        links = parse_xml(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.get("Target", "").lstrip("/").removeprefix("xl/") for link in links}
        members = {
            sheet.get("name", ""): f"xl/{targets.get(link)}"
            for sheet in parse_xml(archive.read("xl/workbook.xml")).iter("sheet")
            for key, link in sheet.items()
            if key.endswith("}id")
        }
        return cls(archive, members)

    def read_sheet(self, name: str) -> bytes:
        member = self.members.get(name)
        return self.archive.read(member) if member in self.archive.namelist() else b""

    def find_percent_columns(self, sheet: bytes) -> set[int]:
        """Return the indices of the columns with numbers that are formatted as percentages."""
        if "xl/styles.xml" not in self.archive.namelist():
            return set()
        styles = parse_xml(self.archive.read("xl/styles.xml"))
        codes = {format.get("numFmtId", ""): format.get("formatCode", "") for format in styles.iterfind("numFmts/*")}
        # A quoted or escaped sign is only shown, and does not multiply by 100.
        formats = _PERCENT_FORMATS | {key for key, code in codes.items() if "%" in re.sub(r'"[^"]*"|\\.', "", code)}
        percent_styles = {
            index for index, style in enumerate(styles.iterfind("cellXfs/xf")) if style.get("numFmtId") in formats
        }
        return {
            _parse_column_index(letters)
            for letters, style in set(_NUMBER_CELL.findall(sheet))
            if int(style) in percent_styles
        }


def _parse_column_index(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number - 1


def note_hidden_content(sheet: bytes, context: ReadContext) -> None:
    """Warn where Excel's display differs from the stored values: hidden rows or columns, and uncalculated formulas."""
    if b"hidden=" in sheet:
        _note_hidden(sheet, context)
    if b"<f" in sheet:
        _note_formulas(sheet, context)


def find_hidden_indices(sheet: bytes, row_count: int, column_count: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Return the indices of the hidden rows and of the hidden columns, below `row_count` and `column_count`."""
    rows: list[int] = []
    columns: list[int] = []
    for tag, text in _HIDDEN.findall(sheet) if b"hidden=" in sheet else ():
        attributes = dict(_ATTRIBUTE.findall(text))
        if tag == b"col":
            columns += range(int(attributes[b"min"]) - 1, min(int(attributes[b"max"]), column_count))
        elif 0 < (number := int(attributes.get(b"r", 0))) <= row_count:
            rows.append(number - 1)
    return tuple(rows), tuple(columns)


def _note_hidden(sheet: bytes, context: ReadContext) -> None:
    hidden: dict[str, list[str]] = {"row": [], "column": []}
    for tag, text in _HIDDEN.findall(sheet):
        attributes = {key: value.decode() for key, value in _ATTRIBUTE.findall(text)}
        if tag == b"row":
            hidden["row"].append(attributes.get(b"r", "?"))
        else:
            hidden["column"].append(
                " to ".join(dict.fromkeys([attributes.get(b"min", "?"), attributes.get(b"max", "?")]))
            )
    for noun, numbers in hidden.items():
        if numbers:
            context.note(
                f"The sheet has hidden {noun}s ({format_quoted_list(numbers)}), which were read like the others. "
                "Delete them if they do not belong to the data.",
                True,
            )


def _note_formulas(sheet: bytes, context: ReadContext) -> None:
    """A program that writes formulas without calculating them stores nothing, or 0 for every one."""
    formulas = _FORMULA.findall(sheet)
    advice = "Open the workbook in Excel or LibreOffice, recalculate it and save it."
    if unstored := [cell for cell, value in formulas if not value and b't="str"' not in cell]:
        first = dict(_ATTRIBUTE.findall(unstored[0])).get(b"r", b"?").decode()
        count_text = format_count(len(unstored), "formula")
        context.note(f"Read as empty, having no stored value: {count_text}, first in cell {first}. {advice}", True)
    elif len(formulas) > 2 and all(value == b"0" for _, value in formulas):
        context.note(
            f"All its {len(formulas):,} formulas have the stored value 0, as if never calculated. {advice}", True
        )
