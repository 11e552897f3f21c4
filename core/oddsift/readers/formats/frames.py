"""Binary formats that hold one table: Parquet and SPSS."""

import io
from pathlib import Path

from oddsift.readers import limits
from oddsift.readers.context import ReadContext, format_quoted_list, translate_decoder_errors
from oddsift.readers.formats.arrays import convert_frame
from oddsift.readers.formats.spss_dictionary import check_dictionary
from oddsift.readers.grid.block import Block
from oddsift.readers.sources import read_bytes


def read_parquet(path: Path, context: ReadContext) -> Block:
    import pyarrow as pa
    import pyarrow.parquet

    with translate_decoder_errors("Parquet"):
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(read_bytes(path, context)))
        limits.check_cells(file.metadata.num_rows * file.metadata.num_columns)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        limits.UNPACKED_BYTES.check(sum(group.total_byte_size for group in groups))
        table = file.read()
        table.validate(full=True)
        nested = [field.name for field in table.schema if pa.types.is_nested(field.type)]
        if nested:
            context.note(f"Left out, holding a list or a record in each cell: {format_quoted_list(nested)}.", True)
        return convert_frame(table.drop_columns(nested).to_pandas(), context)


def read_spss(path: Path, context: ReadContext) -> Block:
    """The values that the file declares as missing are missing."""
    import pyreadstat

    with translate_decoder_errors("SPSS"):
        data = read_bytes(path, context)
        check_dictionary(data)
        _, metadata = pyreadstat.read_sav(io.BytesIO(data), metadataonly=True)
        limits.check_cells(max(metadata.number_rows or 0, 0) * (metadata.number_columns or 0))
        frame, metadata = pyreadstat.read_sav(io.BytesIO(data))
        labelled_names = [
            name
            for name, labels in metadata.variable_value_labels.items()
            if metadata.variable_measure.get(name) != "ordinal" and frame[name].dropna().isin(labels).all()
        ]
        for name in labelled_names:
            frame[name] = frame[name].map(metadata.variable_value_labels[name]).astype("category")
        if labelled_names:
            context.note(f"Read as their labels, since every value has one: {format_quoted_list(labelled_names)}.")
        return convert_frame(frame, context)
