"""What headers and labels suggest. A match supports the evidence of the data's structure."""

import re
from collections.abc import Iterable

WELL = re.compile(r"[A-P]0?([1-9]|1\d|2[0-4])")
_WELL_OF_1536 = re.compile(r"([A-Za-z]|A[A-F])0?([1-9]|[1-3]\d|4[0-8])")

_WORD = re.compile(r"IDs\b|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+|#")
_NUMBERING = {"no", "nr", "num", "number", "#", "code", "idx", "index", "name", "names", "position"}
_ITEMS = {
    *("id", "sample", "samples", "specimen", "subject", "patient", "participant", "animal", "mouse", "rat", "well"),
    *("case", "record", "object", "item", "individual", "barcode", "accession", "serial", "file", "filename"),
    *("shape", "curve", "spectrum", "track", "outline", "row", "obs", "observation", "probe", "donor"),
}
_GROUPINGS = {
    *("batch", "plate", "run", "lot", "cage", "rack", "tube", "vial", "replicate", "rep", "image", "slice", "frame"),
    *("instrument", "equipment", "machine", "device", "operator", "site", "centre", "center", "cohort", "experiment"),
    *("group", "class", "label", "target", "outlier", "anomaly", "cluster", "stage", "step", "order", "is"),
    "injection",
}
_OCCASIONS = {"day", "week", "month", "year", "date", "visit", "session", "timepoint", "passage", "time", "point"}
_TIME_UNITS = {"t", "s", "sec", "seconds", "min", "minutes", "h", "hr", "hour", "hours", "days", "weeks", "months"}
_GRID_WORDS = {"row", "column", "col", "field", "tile", "plane", "slot", "pos", "lane", "channel"}
_GRID_QUALIFIERS = {"well", "plate", "source", "destination", "rack", "metadata", "index", "no", "number", "id"}
_SUMMARY_TOKENS = {"mean", "avg", "average", "sd", "std", "stdev", "dev", "cv", "rsd", "sem", "mittelwert"}
_COMPUTED_TOKENS = {"total", "sum", "ratio", "average", "log", "ln"}
_SPECTRAL = re.compile(
    r"wave(len|num|\b)|wellenl|longueur d|^(wl|nm|ppm|λ|lambda|m/?z|shift)\b|raman|chemical shift|cm-1|cm\^-1|cm⁻¹|1/cm"
    r"|2.?theta|2θ",
    re.IGNORECASE,
)
_PROGRESSIVE = re.compile(
    r"^(x|t|min|sec|s|h|rt|hz)$|^(t|x) ?[(\[]|time|zeit|temps\b|^(cycle|hour|minute|second|day|week|frame|elapsed"
    r"|temp|freq|energy|angle|voltage|potential|dose|conc|depth|channel|volume|mass|age)",
    re.IGNORECASE,
)
_DOSE = re.compile(r"\bdos(e|es|is|age)\b|\b[ck]on[cz]|dilution|verdünnung|^\[.+\]|^quantity|^[nµμum]M$", re.IGNORECASE)
_WORKED_OUT = re.compile(r"calc|back|obs|measured|found|interpol|fitted|mean|avg", re.IGNORECASE)
_UNIT_ATOM = (
    r"(x? ?10\^?\d+)?([fpnµμumcdkMG]?(g|l|L|m|mol|M|s|Hz|V|A|W|J|Pa|U|IU|Eq|eV|Da|S|N)|%.*|‰|°[CF]?|deg|K|h|min|sec|d"
    r"|days?|weeks?|years?|y|ppm|ppb|a\.?u\.?|AU|RFU|RLU|OD|cps|counts?|cells|px|mmHg|bpm|rpm|1|-|units?|ratio|text"
    r"|continuous|discrete|string|meta|class)(\^-?\d|-1|[23²³]|⁻¹)?"
)
_UNIT = re.compile(rf"\[.*\]|\(.*\)|{_UNIT_ATOM}( ?[/·*] ?{_UNIT_ATOM})*|[-=_ ]+")
_SURE_SUMMARY = re.compile(
    r"(grand |overall |column )?(means?|averages?|avg|median|mittelwert|moyenne|std\.? ?dev\w*|st\.? ?dev\w*"
    r"|standard (deviation|error)|variance|minimum|maximum|summe|[%]? ?(cv|rsd) ?\(?%\)?|%(cv|rsd))|(grand|sub) ?total",
    re.IGNORECASE,
)
_POSSIBLE_SUMMARY = re.compile(r"totals?|gesamt|sum|min|max|n|count|range|s\.?d|std|s\.?e\.?m?|cv|rsd", re.IGNORECASE)
_SUMMARY_OF = re.compile(
    rf"(?:{_SURE_SUMMARY.pattern})(?: of|:)? \S.*|\S.* \(?(?:{_SURE_SUMMARY.pattern}|total|sd)\)?", re.I
)
_SETUP = re.compile(
    r"layout|plate ?map|\bmap\b|dilution|set-?up|setting|protocol|parameters|calibra|verification|background info"
    r"|(standard|nominal|expected|known|theoretical)s? conc|^\W*(well|sample) ?(id|name|type)s?\W*$",
    re.IGNORECASE,
)
_SUBJECTS = {
    *("subject", "patient", "donor", "animal", "mouse", "rat", "fish", "fly", "plant", "individual", "participant"),
    *("culture", "biorep", "tier", "maus", "ratte", "proband", "souris", "sujet", "rata", "ratón", "paciente"),
}
_ANALYTES = {"gene", "target", "assay", "detector", "analyte"}
_MATERIALS = {"material", "tissue", "compound", "drug"}
_CONDITIONS = {
    *_SUBJECTS,
    *_ANALYTES,
    *_MATERIALS,
    *("condition", "treatment", "group", "sample", "genotype", "strain", "sex", "diet", "series", "content", "task"),
    *("behandlung", "gruppe", "probe", "traitement", "groupe", "tratamiento"),
}
_BATCHES = {
    *("batch", "lot", "run", "plate", "day", "date", "operator", "analyst", "technician", "site", "lab", "laboratory"),
    *("centre", "center", "instrument", "machine", "device", "scanner", "experiment", "session", "flowcell", "lane"),
    *("chip", "slide", "gel", "blot", "block", "charge", "lauf", "platte", "labor", "datum", "lote", "fecha", "file"),
}
# What was concluded about an item must never explain it away.
_VERDICTS = {
    *("outlier", "outliers", "anomaly", "anomalous", "odd", "flag", "flags", "flagged", "status", "verdict", "omit"),
    *("exclude", "excluded", "comment", "comments", "note", "notes", "remark", "remarks", "truth", "pass", "fail"),
    *("quality", "issues", "result", "call", "error", "warning", "defect", "fault", "valid", "rating", "folder"),
    "planted",
}
_CLASSES = {"label", "labels", "class", "y", "category", "diagnosis"}
_ORDERS = {"order", "injection", "inj", "run", "sequence", "seq", "point", "frame", "reihenfolge"}
_REPLICATES = {"rep", "replicate", "replicates", "repl", "repeat", "wdh", "wiederholung", "replikat", "réplica"}
_QUALIFIERS = {"id", "name", "no", "nr", "number", "type", "code", "of", "technical", "biological"}
_BLANK = re.compile(
    r"\b(blanks?|blk|ntc|no[- ]?template|nrt|water|h2o|leerwert|blanc|blanco|neg(ative)?[- .]*(control|ctrl|ctl))\b",
    re.I,
)
_POOL = re.compile(r"\b(qc|pool|pooled|qcpool|pqc|sqc)\b", re.IGNORECASE)
_CONTROL = re.compile(r"\b(controls?|ctrl|ctl|std|standards?|cal|calibrators?|pos|positive|neg|negative|ref)\b", re.I)
_CYCLES = re.compile(r"c[tqpт]|crt", re.IGNORECASE)
_HEADER_UNIT = re.compile(r"\(.*?\)|\[.*?\]|[ _](µm|μm|um|mm|nm|px|pixels?|ms|s|ul|µl|μl)$", re.IGNORECASE)
# Matched against the words of a heading, joined by spaces.
_SETTING = re.compile(
    r"(\w+ )*(dilution|dil)( factor| ratio)?|(\w+ )*(calibration|calibrator)( \w+)*|(cal|std|standard) \d+( \w+)*"
    r"|(\w+ )*(set ?point|setting|magnification|binning|flashes|path ?length|exposure time|integration time)( \d+)?"
    r"|((pmt|detector|camera) )?gain|c[tq] threshold|threshold value|baseline (start|end)( cycle)?"
    r"|(injection|inj|sample|reaction|assay|aliquot) vol(ume)?|((ex|em|excitation|emission) )?wavelength"
    r"|(number of )?(images|scans|reads per well)|(aspirat\w+|mixing) cycles"
)
_LOCATING = {
    *("location", "position", "pos", "center", "centre", "centroid", "coord", "coordinate", "coordinates", "stage"),
    *("bbox", "bounding", "offset", "scan"),
}
_OF_OBJECTS = {"x", "y", "z", "xm", "ym", "bx", "by", "xstart", "ystart", "feretx", "ferety"}  # beside an area
_CLOCK_WORDS = {"time", "of", "day", "stamp", "timestamp", "clock", "start", "end", "acquisition", "measurement"}
_REPLICATE_STEM = re.compile(
    rf"(.*?)[ _.-]*\b({'|'.join(sorted(_REPLICATES))}|réplica\w*|trial|read(ing)?|well|run|messung)", re.I
)
_GENERIC = re.compile(
    r"[a-z]?|var\w*|col\w*|feat\w*|meas\w*|attr\w*|pc|dim\w*|comp\w*|ch\w*|gene|marker|item|sensor", re.I
)
_CONTROL_GROUP = re.compile(
    r"\b(control|ctrl|ctl|kontrolle|témoin|vehicle|veh|untreated|wt|wild[- ]?type|sham|placebo|mock|saline|dmso|pbs)\b",
    re.I,
)
_DURATION = re.compile(r"[\d.,]+ ?(s|sec|min|h|hrs?|hours?|d|days?|w|wks?|weeks?|mo|months?|years?)", re.I)
_VARIABLE = re.compile(
    r"(variable|analyte|parameter|measure(ment)?|feature|marker|metabolite|compound|gene|assay|test|trait|key)"
    r"s?( name)?",
    re.IGNORECASE,
)


def tokenize_header(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def is_item_header(name: str) -> bool:
    """True for “Sample”, “mouse id” or “Well Position”; false for “Sample weight” or “Batch ID”."""
    parts = tokenize_header(name)
    rest = set(parts) - _NUMBERING - {"id", "ids"}
    if not parts or name == "NO":  # nitric oxide
        return False
    return rest <= _ITEMS or (parts[-1] in ("id", "ids") and not rest & _GROUPINGS)


def is_code_header(name: str) -> bool:
    """True where whole numbers under this name would be labels and not amounts."""
    parts = tokenize_header(name)
    rest = set(parts) - _NUMBERING
    if not parts or name == "NO":
        return False
    return rest <= _ITEMS | _GROUPINGS or bool({"id", "ids", "barcode", "date", "timestamp"} & {parts[0], parts[-1]})


def is_occasion_header(name: str) -> bool:
    """True for “Day” or “Study week”; false for “Retention time”."""
    parts = set(tokenize_header(name))
    return bool(parts & _OCCASIONS) and parts <= _OCCASIONS | _GROUPINGS | _NUMBERING | {"study", "assay", "of"}


def is_dose_header(name: str) -> bool:
    """True for “Conc (pg/ml)”, “Dosis” or “[Drug] µM”; false for “Calculated concentration”."""
    return bool(_DOSE.search(name)) and not _WORKED_OUT.search(name)


def is_row_label_header(name: str) -> bool:
    """For a first column of distinct whole numbers: the row names of R or pandas, or a tag such as “Tier-Nr”."""
    tagged = name != "NO" and tokenize_header(name)[-1:] in (["nr"], ["no"], ["#"], ["code"], ["tag"], ["nummer"])
    return tagged or name in ("", "Unnamed: 0", "...1")


def has_id_suffix(name: str) -> bool:
    """Then even 1.10 is a label. “ID” alone may be an inner diameter."""
    return name[-3:].lower() in (" id", "_id") and is_item_header(name[:-3])


def is_spectral_axis_header(name: str) -> bool:
    return bool(_SPECTRAL.search(name))


def is_axis_header(name: str) -> bool:
    return bool(_SPECTRAL.search(name) or _PROGRESSIVE.search(name))


def is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(text))


def is_remark(text: str) -> bool:
    """The start of a comment, or the key of a “key: value” line."""
    return text in ("#", "%") or text.startswith(("# ", "##", "% ", "//", "* ")) or text.endswith((":", "="))


def is_summary_label(label: str) -> bool:
    return bool(_SURE_SUMMARY.fullmatch(label.strip(" :.")))


def is_possible_summary_label(label: str) -> bool:
    """Also true for words that can name a sample: SD is a strain of rat, and Max a dog."""
    return is_summary_label(label) or bool(_POSSIBLE_SUMMARY.fullmatch(label.strip(" :.")))


def is_group_summary_label(label: str) -> bool:
    """Also true for “Mean of controls” and “Group 1 average”."""
    return is_possible_summary_label(label) or bool(_SUMMARY_OF.fullmatch(label))


def is_setup_title(title: str) -> bool:
    """The block or sheet under it says how the run was set up, and holds no readings."""
    return bool(_SETUP.search(title)) and not re.search(r"raw|result|correct", title, re.IGNORECASE)


def is_results_title(title: str) -> bool:
    """An instrument's own results, which say more than its raw signal, however much larger that is."""
    return bool(re.fullmatch(r"\W*(quantification cq )?results?\W*", title, re.IGNORECASE))


def is_plate_corner_label(corner: str) -> bool:
    """True for an empty corner, “<>” or “Row/Col”; false for “Sample”."""
    return set(tokenize_header(corner)) <= {"well", "wells", "row", "rows", "col", "column", "columns", "plate"}


def are_different_plate_titles(title: str, other: str) -> bool:
    """True for “Plate 1” and “Plate 2”; false for “Plate 1, 450 nm” and “Plate 1, 570 nm”."""
    return len({tuple(re.findall(r"plate\W*(\w+)", text.lower())) for text in (title, other)} - {()}) > 1


def is_cycle_header(name: str) -> bool:
    """True for “Cycle No.”; false for “Cycle length” or “Cycle threshold”."""
    return set(tokenize_header(name)) - _NUMBERING in ({"cycle"}, {"cycles"})


def are_mostly_wells(names: list[str]) -> bool:
    """A1 to P24, from at least two rows of the plate, unlike M1, M2 and M3."""
    pattern = WELL if len(names) <= 400 else _WELL_OF_1536
    wells = [name for name in names if pattern.fullmatch(name)]
    return len(wells) > len(names) / 2 and (len({well[0] for well in wells}) > 1 or wells[0][0] == "A")


def is_condition_header(name: str) -> bool:
    parts = set(tokenize_header(name)) - _QUALIFIERS
    return bool(parts) and parts <= _CONDITIONS


def is_subject_header(name: str) -> bool:
    """Of which several had the same treatment, and so should be alike."""
    parts = set(tokenize_header(name)) - _QUALIFIERS
    return (bool(parts) and parts <= _SUBJECTS) or (is_replicate_header(name) and "biological" in tokenize_header(name))


def is_batch_header(name: str) -> bool:
    parts = [word for word in tokenize_header(name) if word not in _QUALIFIERS]
    return bool(parts) and parts[-1] in _BATCHES


def is_verdict_header(name: str) -> bool:
    return bool(_VERDICTS.intersection(tokenize_header(name)))


def is_class_header(name: str) -> bool:
    """Which may be a condition, or the answer."""
    return bool(_CLASSES.intersection(tokenize_header(name))) or name.casefold() == "target"


def is_replicate_header(name: str) -> bool:
    parts = set(tokenize_header(name)) - _QUALIFIERS
    return bool(parts) and parts <= _REPLICATES


def is_run_order_header(name: str) -> bool:
    """True for “injectionOrder”, “Run” or “Time point”; false for “Run type”."""
    parts = set(tokenize_header(name)) - {"no", "nr", "number", "index", "id"}
    return bool(parts & _ORDERS) and parts <= _ORDERS | {"analysis", "measurement", "time", "acquisition"}


def is_threshold_cycle_header(name: str) -> bool:
    """A qPCR reading, which falls as the amount rises."""
    return bool(_CYCLES.fullmatch(next(iter(tokenize_header(name)), "")))


def is_blank(label: str) -> bool:
    return bool(_BLANK.search(_spaced(label)))


def is_pool(label: str) -> bool:
    return bool(_POOL.search(_spaced(label)))


def is_control(label: str) -> bool:
    """Any level that is meant to differ from the samples."""
    return bool(_CONTROL.search(_spaced(label))) or is_blank(label) or is_pool(label)


def _spaced(label: str) -> str:
    return re.sub(r"_|(?<=[A-Za-z]{2})(?=\d+$)", " ", label)


def is_time_header(name: str) -> bool:
    """True for “Day”, “Time (min)” or “Hours”; false for “Retention time”."""
    bare_name = _HEADER_UNIT.sub("", name)
    tokens = set(tokenize_header(bare_name))
    return is_occasion_header(bare_name) or (bool(tokens) and tokens <= _TIME_UNITS | {"time", "elapsed"})


def is_grid_position_header(name: str) -> bool:
    """True for “Row”, “Plate column” or “Field index”."""
    tokens = set(_tokenize_without_unit(name)) - _GRID_QUALIFIERS
    return len(tokens) == 1 and tokens <= _GRID_WORDS


def has_summary_token(name: str) -> bool:
    """True for “Ct Mean” or “SD of triplicates”."""
    return bool(_SUMMARY_TOKENS.intersection(tokenize_header(name)))


def has_computed_token(name: str) -> bool:
    """True for “Total”, “log Area” or “Calculated concentration”."""
    return bool(_COMPUTED_TOKENS.intersection(tokenize_header(name)) or _WORKED_OUT.search(name))


def is_well_header(name: str) -> bool:
    return "well" in tokenize_header(name) or name.casefold() == "pos"


def is_threshold_cycle_reading(name: str) -> bool:
    """True for “Cq” or “Ct value”; false for “Ct Mean”."""
    return bool(re.fullmatch(rf"({_CYCLES.pattern})( value| \(d?rn?\))?", name, re.IGNORECASE))


def _tokenize_without_unit(name: str) -> list[str]:
    return tokenize_header(_HEADER_UNIT.sub("", name))


def is_coordinate_header(name: str, allow_bare: bool = True) -> bool:
    """True for “Centroid X” or “bbox-0”. A bare “X” may be a length, so it counts only if `allow_bare`."""
    tokens = _tokenize_without_unit(name.lstrip("#"))
    if allow_bare and "".join(tokens) in _OF_OBJECTS:
        return True
    is_indexed = len(tokens) > 1 and tokens[-1] in ("0", "1", "2", "3", "4", "5") and tokens[0] in ("centroid", "bbox")
    return is_indexed or (bool(_LOCATING.intersection(tokens)) and bool({"x", "y", "z"}.intersection(tokens)))


def are_object_headers(names: Iterable[str]) -> bool:
    """Return whether `names` describe objects in an image: they include an area and a pair of bare coordinates."""
    lowered = {name.lower() for name in names}
    has_pair = any(pair <= lowered for pair in ({"x", "y"}, {"xm", "ym"}, {"bx", "by"}))
    return has_pair and any("area" in name for name in lowered)


def is_setting_header(name: str) -> bool:
    """True for “Dilution factor” or “PMT gain”; false for “Weight gain”."""
    return bool(_SETTING.fullmatch(" ".join(_tokenize_without_unit(name))))


def is_clock_header(name: str) -> bool:
    """True for “Time of day” or “Acquisition start”."""
    tokens = set(_tokenize_without_unit(name))
    return bool(tokens) and tokens <= _CLOCK_WORDS


def is_analyte_header(name: str) -> bool:
    """True where the levels say what was measured, as under “Target Name”."""
    return bool(_ANALYTES.intersection(tokenize_header(name)))


def is_material_header(name: str) -> bool:
    """True where the levels say what it was measured in or with, as under “Tissue” or “Drug”."""
    return bool(_MATERIALS.intersection(tokenize_header(name)))


def is_variable_header(name: str) -> bool:
    """True for the column of a long table that names the measurements, such as “Parameter”."""
    return bool(_VARIABLE.fullmatch(name))


def is_generic_header(stem: str) -> bool:
    """True for a stem such as “var” or “PC”, whose numbered columns are different measurements."""
    return bool(_GENERIC.fullmatch(stem))


def get_replicate_prefix(stem: str) -> str | None:
    """Return “OD” for “OD replicate” and "" for “Rep”; None if `stem` does not end in a word for a replicate."""
    match = _REPLICATE_STEM.fullmatch(stem)
    return match[1] if match else None


def is_duration_label(label: str) -> bool:
    return bool(_DURATION.fullmatch(label))


def is_control_group(label: str) -> bool:
    """True for the group with which the others are compared, such as “Vehicle” or “WT”."""
    return bool(_CONTROL_GROUP.search(label))


def is_reagent_blank(label: str) -> bool:
    """True for a blank that may give a reading, such as water or a negative control."""
    return bool(re.search(r"neg|water|h2o", label, re.IGNORECASE))
