"""The header vocabulary with which format version 1 is read. It is frozen: a change would alter stored projects."""

import re

TOKEN = re.compile(r"IDs\b|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+|#")
NUMBERING_TOKENS = {"no", "nr", "num", "number", "#", "code", "idx", "index", "name", "names", "position"}
ITEM_TOKENS = {
    *("id", "sample", "samples", "specimen", "subject", "patient", "participant", "animal", "mouse", "rat", "well"),
    *("case", "record", "object", "item", "individual", "barcode", "accession", "serial", "file", "filename"),
    *("shape", "curve", "spectrum", "track", "outline", "row", "obs", "observation", "probe", "donor"),
}
GROUPING_TOKENS = {
    *("batch", "plate", "run", "lot", "cage", "rack", "tube", "vial", "replicate", "rep", "image", "slice", "frame"),
    *("instrument", "equipment", "machine", "device", "operator", "site", "centre", "center", "cohort", "experiment"),
    *("group", "class", "label", "target", "outlier", "anomaly", "cluster", "stage", "step", "order", "is"),
    "injection",
}
OCCASION_TOKENS = {"day", "week", "month", "year", "date", "visit", "session", "timepoint", "passage", "time", "point"}
OCCASION_QUALIFIER_TOKENS = GROUPING_TOKENS | NUMBERING_TOKENS | {"study", "assay", "of"}
IDENTIFIER_TOKENS = {"id", "ids", "barcode", "date", "timestamp"}  # decisive as a header's first or last token


def is_label_header(header: str) -> bool:
    """Return whether numbers under `header` are codes or occasions, as opposed to measurements."""
    tokens = [token.lower() for token in TOKEN.findall(header)]
    if not tokens or header == "NO":  # nitric oxide
        return False
    distinct = set(tokens)
    return (
        distinct <= NUMBERING_TOKENS | ITEM_TOKENS | GROUPING_TOKENS
        or bool(IDENTIFIER_TOKENS & {tokens[0], tokens[-1]})
        or (bool(distinct & OCCASION_TOKENS) and distinct <= OCCASION_TOKENS | OCCASION_QUALIFIER_TOKENS)
    )
