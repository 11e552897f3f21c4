"""Findings as sentences."""

from collections.abc import Callable
from dataclasses import replace

from oddsift.data import Dataset
from oddsift.results.design_texts import format_column_names
from oddsift.results.finding import Finding
from oddsift.wording import format_count, format_list, format_measurement, select_plural_form

MAX_LISTED_COUNT = 4


def worded(finding: Finding, dataset: Dataset) -> Finding:
    text = TEXTS[finding.check](finding, dataset)
    return replace(finding, text=text)


def _names(finding: Finding, dataset: Dataset) -> str:
    first, more = dataset.ids[finding.items[:MAX_LISTED_COUNT]].tolist(), len(finding.items) - MAX_LISTED_COUNT
    names = f"{', '.join(first)} and {more:,} more" if more > 0 else format_list(first)
    return f"{select_plural_form(len(finding.items), 'Item', 'Items')} {names}" if first[0].isdecimal() else names


def _has(finding: Finding) -> str:
    return select_plural_form(len(finding.items), "has", "have")


def _differences(finding: Finding, joiner: str = "against") -> str:
    """Such as “Reads is 110,000 against 440,000”, after a colon."""
    if "apart" in finding.facts:
        return f": {finding.facts['apart']:.1f} SD apart along {finding.facts['shown'].lower()}"
    pairs = [
        f"{name} is {format_measurement(own, own - other)} {joiner} {format_measurement(other, own - other)}"
        for name, own, other in finding.facts["differences"]
    ]
    more = [format_count(finding.facts["more"], "more measurement")] if finding.facts.get("more") else []
    return f": {'; '.join(pairs + more)}" if pairs else ""


def _cause(finding: Finding) -> str:
    name, level = finding.facts.get("cause", ("", ""))
    return f" These are the items with {format_column_names((name,))} {level or '(empty)'}." if name else ""


def _over_the_order(finding: Finding) -> str:
    pools = ", in the pooled controls" if finding.facts["pools"] else ""
    return f"in the order of {finding.facts['order']}{pools}"


def _drift(finding: Finding, dataset: Dataset) -> str:
    facts, changes = finding.facts, []
    span = f"within each {facts['within']}" if "within" in facts else f"over {format_count(facts['count'], 'item')}"
    lead = f"Drift {span}, {_over_the_order(finding)}"
    if facts.get("by_halves"):
        return f"{lead}{_differences(finding, 'in the second half, against')}."
    for name, last, first in facts["differences"]:
        size = f" {abs(last / first - 1):.0%}" if first * last > 0 and abs(last / first - 1) >= 0.02 else ""
        ends = f"from {format_measurement(first, last - first)} to {format_measurement(last, last - first)}"
        changes.append(f"{name} {'rises' if last > first else 'falls'}{size}, {ends}")
    changes += [format_count(facts["more"], "more measurement")] if facts["more"] else []
    return f"{lead}: {'; '.join(changes)}."


def _shift(finding: Finding, dataset: Dataset) -> str:
    facts = finding.facts
    first, last = dataset.ids[[facts["first"], facts["last"]]]
    start = f"{'item ' * first.isdecimal()}{first}" + (f" ({facts['date']})" if "date" in facts else "")
    span = f"from {start} to {last}" if facts["returns"] else f"from {start} on"
    return f"A step {span}, {_over_the_order(finding)}{_differences(finding)}.{_cause(finding)}"


def _batch(finding: Finding, dataset: Dataset) -> str:
    facts = finding.facts
    level = f"{format_column_names((facts['annotation'],))} {facts['level'] or '(empty)'}"
    if "held" in facts:
        return (
            f"{facts['held']:,} of the {facts['suspects']:,} items that are flagged or worth a look have {level}, "
            f"which only {len(finding.items):,} of all {facts['total']:,} have."
        )
    if condition := facts.get("condition"):
        level += f" and {format_column_names((condition[0],))} {condition[1] or '(empty)'}"
    if "peers" in facts:
        return f"{level} follows another pattern than the other {facts['peers']:,}, which agree{_differences(finding)}."
    return f"The {len(finding.items):,} items with {level} differ from the rest{_differences(finding)}."


def _subject(finding: Finding, dataset: Dataset) -> str:
    facts = finding.facts
    return (
        f"The {len(finding.items):,} replicates of {facts['subject']} agree, but are unlike the "
        f"{facts['peers']:,} others of their condition{_differences(finding)}."
    )


def _plate(finding: Finding, dataset: Dataset) -> str:
    where = finding.facts["where"]
    leads = {
        "edge": "The wells at the plate's edge differ from the inner ones",
        "gradient": f"The plate changes from {where}, the {where.split()[-1] if where else ''} half against the other",
        "line": f"The plate's {where} differs from the other wells",
    }
    return f"{leads[finding.facts['sort']]}{_differences(finding)}."


def _cluster(finding: Finding, dataset: Dataset) -> str:
    facts = finding.facts
    among = f"a sample of {facts['surveyed']:,}" if facts["surveyed"] < facts["total"] else f"{facts['total']:,}"
    return f"{len(finding.items):,} of {among} items are a separate population{_differences(finding)}.{_cause(finding)}"


def _unit(finding: Finding, dataset: Dataset) -> str:
    power, observed = finding.facts["power"], finding.facts["observed"]
    factor = f"{10 ** abs(power):,} times too {'high' if power > 0 else 'low'}"
    example = f"{format_measurement(observed)} would be ordinary as {format_measurement(observed / 10.0**power)}"
    subject = f"{_names(finding, dataset)} {_has(finding)} {format_list(finding.columns, 3)}"
    return f"{subject} {factor}, as if in another unit: {example}."


def _size(finding: Finding, dataset: Dataset) -> str:
    subject = f"{_names(finding, dataset)} {select_plural_form(len(finding.items), 'is', 'are')}"
    return f"{subject} {finding.facts['times']:.2g} times the usual size, as if at another scale. Size is not scored."


def _swap(finding: Finding, dataset: Dataset) -> str:
    if "repeated" in finding.facts:
        wrong, right = finding.columns
        value = format_measurement(finding.facts["repeated"])
        return (
            f"{_names(finding, dataset)} has its {right} ({value}) under {wrong} too, as if typed in the wrong column."
        )
    if landmarks := finding.facts.get("landmarks"):
        pair = f"landmarks {landmarks[0]} and {landmarks[1]}"
    else:
        pair = format_list(
            [
                f"{name} ({format_measurement(value)})"
                for name, value in zip(finding.columns, finding.facts["values"], strict=True)
            ]
        )
    return f"{_names(finding, dataset)} would be ordinary with {pair} exchanged."


def _label(finding: Finding, dataset: Dataset) -> str:
    facts, names = finding.facts, _names(finding, dataset)
    column = next(iter(finding.columns), "")
    if other := facts.get("looks_like"):
        looks = (
            f"lies between that and {other}, as a mixture would" if facts.get("is_between") else f"looks like {other}"
        )
        return f"{names} {f'has {column}' if column else 'is named as one of'} {facts['label']}, but {looks}."
    counted_as = "It was taken as the same" if facts["is_merged"] else "It was taken as another label"
    return f"{names} {_has(finding)} {column} “{facts['label']}”, where others have “{facts['usual']}”. {counted_as}."


def _duplicate(finding: Finding, dataset: Dataset) -> str:
    facts = finding.facts
    if "sets" in facts:
        example = format_list(list(dict.fromkeys(dataset.ids[facts["example"]].tolist())))
        shared = "share an id" if facts["what"] == "id" else "are copies of each other"
        return f"{len(finding.items):,} items {shared}, in {facts['sets']:,} sets, such as {example}."
    if facts["what"] == "id":
        return f"The id {dataset.ids[finding.items[0]]} is used for {len(finding.items):,} items."
    alike = (
        "are the same image, or nearly" if facts["what"] == "image" else "have the very same values, which is no chance"
    )
    return f"{_names(finding, dataset)} {alike}."


def _code(finding: Finding, dataset: Dataset) -> str:
    codes = finding.facts["codes"] or ["A number"]
    return (
        f"{format_list(codes, 3)} in {format_list(finding.columns, 3) or 'the curves'} "
        f"{select_plural_form(len(codes), 'looks', 'look')} "
        f"like a code for a missing value, and was left out of the analysis: {_names(finding, dataset)}."
    )


def _limit(finding: Finding, dataset: Dataset) -> str:
    facts, names, columns = finding.facts, _names(finding, dataset), format_list(finding.columns, 3)
    reads = select_plural_form(len(finding.items), "reads", "read")
    if "top" in facts:
        where = f" in {columns}" if columns else ""
        return f"{names} {reads} exactly {format_measurement(facts['top'])}{where}, the highest value, as if saturated."
    typed = f" (“{facts['typed']}”)" if facts["typed"] else ""
    judged = " Such a reading cannot be judged." if facts["are_missing"] else ""
    return f"{names} {reads} {'over' if facts['side'] > 0 else 'under'} the limit in {columns}{typed}.{judged}"


def _spread(finding: Finding, dataset: Dataset) -> str:
    facts, unit = finding.facts, "%" if finding.facts["measure"] == "CV" else ""
    groups, size = format_list(facts["groups"], 3), f"{'up to ' * (len(facts['groups']) > 1)}{facts['width']:.3g}{unit}"
    subject = f"The replicates of {groups}" if any(facts["groups"]) else "The items"
    allowed = f"over the {facts['limit']:g}{unit} allowed"
    return f"{subject} have a {facts['measure']} of {size} in {format_list(finding.columns, 3)}, {allowed}."


def _control(finding: Finding, dataset: Dataset) -> str:
    facts, count = finding.facts, len(finding.items)
    claim = select_plural_form(count, "is a blank, but reads like a sample", "are blanks, but read like samples")
    return (
        f"{_names(finding, dataset)} {claim}: {facts['measured']} is "
        f"{format_measurement(facts['observed'])}, where a typical sample has {format_measurement(facts['typical'])}."
    )


def _missing(finding: Finding, dataset: Dataset) -> str:
    count, facts, names = len(finding.items), finding.facts, _names(finding, dataset)
    if absent := facts.get("absent_groups"):
        runs = "The run lacks" if facts["run_count"] == 1 else f"{facts['run_count']:,} runs lack, between them,"
        return (
            f"{runs} {len(absent):,} of the {facts['group_count']:,} groups by {facts['grouping']} that the "
            f"reference's runs have: {format_list(absent, MAX_LISTED_COUNT)}. It has failed, or the file is incomplete."
        )
    if facts.get("dropouts"):
        replicates = f"{select_plural_form(count, 'its', 'their')} replicates"
        return f"{names} {_has(finding)} no {format_list(finding.columns, 3)}, though {replicates} do."
    if facts["total"] == 1:
        return f"{names} {_has(finding)} no {format_list(finding.columns)}, and cannot be judged."
    lacking = f"{facts['least']:,}" + (f" to {facts['most']:,}" if facts["most"] > facts["least"] else "")
    usual = f"{facts['usual']:,}" if facts["usual"] else "none"
    return (
        f"{names} {select_plural_form(count, 'lacks', 'lack')} {lacking} of {facts['total']:,} {facts['unit']}, "
        "where a typical "
        f"item lacks {usual}. What is missing cannot be judged."
    )


TEXTS: dict[str, Callable[[Finding, Dataset], str]] = {
    "unit": _unit,
    "size": _size,
    "swap": _swap,
    "label": _label,
    "duplicate": _duplicate,
    "code": _code,
    "limit": _limit,
    "control": _control,
    "missing": _missing,
    "spread": _spread,
    "subject": _subject,
    "batch": _batch,
    "drift": _drift,
    "shift": _shift,
    "plate": _plate,
    "cluster": _cluster,
}
