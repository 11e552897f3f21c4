"""Validates an SPSS file's variables and labels before ReadStat reads them, since corruption crashes ReadStat."""

import struct
from contextlib import suppress

_HEADER_BYTES = 176
_LAYOUT_CODE = slice(64, 68)
# Record types.
_VARIABLE = 2
_VALUE_LABELS = 3
_DOCUMENT = 6
_EXTENSION = 7
_END = 999
_MACHINE_INFO = 3  # an extension, whose last number is the code page
# Variable widths. Each further 8 bytes of a text have a continuation record.
_NUMERIC = 0
_CONTINUATION = -1
_MAX_WIDTH = 255
_UNSET_FORMAT = 0
_TEXT_FORMATS = (1, 2)


def check_dictionary(data: bytes) -> None:
    dictionary = _Dictionary(data)
    while (record_type := dictionary.read_integer()) != _END:
        dictionary.read_record(record_type)
    widths = [width for width in dictionary.widths if width != _CONTINUATION]
    if dictionary.widths != [
        record_width for width in widths for record_width in (width, *[_CONTINUATION] * ((width - 1) // 8))
    ]:
        raise ValueError("its variables do not follow one another")
    for text in dictionary.labelled_texts:
        if not text[0]:
            raise ValueError("its labels do not fit its variables")
        with suppress(LookupError):  # a code page that Python knows by another name
            text.decode(f"cp{dictionary.code_page}")


class _Dictionary:
    def __init__(self, data: bytes) -> None:
        self.widths: list[int] = []
        self.labelled_texts: list[bytes] = []
        self.code_page = 1252
        self._data, self._offset = data, _HEADER_BYTES
        self._byte_order = "<" if int.from_bytes(data[_LAYOUT_CODE], "little") in (2, 3) else ">"

    def read_integer(self) -> int:
        return int(struct.unpack(f"{self._byte_order}i", self._read_bytes(4))[0])

    def _read_bytes(self, size: int, padded_to: int = 1) -> bytes:
        start = self._offset
        if not 0 <= size <= len(self._data) - start:
            raise ValueError("a record in it is incomplete")
        self._offset += size + -size % padded_to
        return self._data[start : start + size]

    def read_record(self, record_type: int) -> None:
        if record_type == _VARIABLE:
            self._read_variable()
        elif record_type == _VALUE_LABELS:
            self._read_labels()
        elif record_type == _DOCUMENT:
            self._read_bytes(80 * self.read_integer())
        elif record_type == _EXTENSION:
            subtype, content = self.read_integer(), self._read_bytes(self.read_integer() * self.read_integer())
            if subtype == _MACHINE_INFO:
                (self.code_page,) = struct.unpack(f"{self._byte_order}i", content[-4:])
        else:
            raise ValueError("a record in it is of no known kind")

    def _read_variable(self) -> None:
        width, has_label, missing_values = self.read_integer(), self.read_integer(), self.read_integer()
        formats = {self.read_integer() >> 16 & 0xFF for _ in ("print", "write")} - {_UNSET_FORMAT}
        self._read_bytes(8)  # the name
        if has_label:
            self._read_bytes(self.read_integer(), padded_to=4)
        self._read_bytes(8 * abs(missing_values))
        if not _CONTINUATION <= width <= _MAX_WIDTH or (width == _NUMERIC and formats.intersection(_TEXT_FORMATS)):
            raise ValueError("a variable in it is of no known type")
        self.widths.append(width)

    def _read_labels(self) -> None:
        """Read a value label record and the next one, which lists its variables: all numeric, or all text."""
        values = []
        for _ in range(self.read_integer()):
            values.append(self._read_bytes(8))
            self._read_bytes(1 + self._data[self._offset], padded_to=8)
        self.read_integer()
        variable_indices = [self.read_integer() - 1 for _ in range(self.read_integer())]
        widths = {self.widths[index] if 0 <= index < len(self.widths) else _CONTINUATION for index in variable_indices}
        if widths and min(widths) > _NUMERIC:
            self.labelled_texts += values
        elif widths - {_NUMERIC}:
            raise ValueError("its labels do not fit its variables")
