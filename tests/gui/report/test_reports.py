import re
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import pypdf
import pytest

from oddsift.errors import Cancelled, OddsiftError
from oddsift_gui.report import content, write_report
from sample_files import NAMES, OUTLIER_INDEX, SAMPLES
from sample_projects import create_sample_project, create_table_project

pytestmark = pytest.mark.usefixtures("qapp")
MARKUP = "<script>alert(1)</script><!--page--><img src=x>"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]

    @property
    def cards(self):
        return [int(name.removeprefix("rank-")) for name in self.values("id")]


def render_html(project, directory, **options):
    write_report(project, directory / "report.html", **options)
    return Page(directory / "report.html")


def render_pdf_pages(project, directory, **options):
    write_report(project, directory / "report.pdf", **options)
    return pypdf.PdfReader(directory / "report.pdf").pages


def extract_text(*pages):
    return " ".join(" ".join(page.extract_text() for page in pages).split())


@pytest.mark.parametrize("kind", SAMPLES)
def test_html_report_is_self_contained_and_complete(kind, tmp_path):
    project = create_sample_project(kind, tmp_path, method="knn")
    result, page = project.result, render_html(project, tmp_path)

    expected_texts = [
        project.headline,
        *result.dataset.ids,
        result.reasons[OUTLIER_INDEX],
        "5 µl at 37 °C, 样品",
        result.dataset.source.sha256,
    ]
    expected_texts += [*result.steps, *result.citations, *(note.text for note in result.all_notes), "oddsift scan"]
    assert [text for text in expected_texts if text not in page.text] == []
    assert page.cards == sorted(result.ranks[result.flagged | result.worth_a_look | project.review.reviewed])
    assert len(page.values("src")) >= 3 + len(page.cards)
    assert all(address.startswith(("data:image/png", "#")) for address in page.values("src") + page.values("href"))
    assert tmp_path.name not in page.text


def test_full_paths_are_shown_when_asked_for(tmp_path):
    assert str(tmp_path / "table.csv") in render_html(create_table_project(tmp_path), tmp_path, full_paths=True).text


def test_markup_in_ids_notes_and_column_names_stays_text(tmp_path):
    project = create_table_project(tmp_path, Sample=[name + MARKUP for name in NAMES], **{MARKUP: [1, 2, None] * 10})
    project.review.mark([OUTLIER_INDEX], note="note" + MARKUP)
    page = render_html(project, tmp_path)
    assert "script" not in dict(page.tags) and "x" not in page.values("src")
    assert "S08" + MARKUP in page.text and "note" + MARKUP in page.text
    assert ("note" + MARKUP).replace(" ", "") in extract_text(*render_pdf_pages(project, tmp_path)).replace(" ", "")


@pytest.mark.parametrize(("paper", "points"), [("A4", (595, 842)), ("Letter", (612, 792))])
def test_first_page_has_headline_top_item_and_figure(paper, points, tmp_path):
    project = create_table_project(tmp_path)
    pages = render_pdf_pages(project, tmp_path, paper=paper)
    assert (pages[0].mediabox.width, pages[0].mediabox.height) == pytest.approx(points, abs=1)
    assert project.result.headline in extract_text(pages[0]) and "S08" in extract_text(pages[0])
    assert len(pages[0].images) == 1
    assert f"Page {len(pages)} of {len(pages)}" in extract_text(pages[-1])
    assert all(text in extract_text(*pages) for text in ("Calcium (µM)", "37 °C", "Provenance"))


def test_cards_are_never_split_and_a_long_table_repeats_its_header(tmp_path):
    project = create_table_project(tmp_path, Sample=[f"{name} of a long and wordy series of names" for name in NAMES])
    project.review.mark(range(30), "keep")
    texts = [extract_text(page) for page in render_pdf_pages(project, tmp_path)]
    counts = [(len(re.findall(r"· S\d\d of", text)), text.count("Nearest normal items")) for text in texts]
    assert (
        all(heading_count == footer_count for heading_count, footer_count in counts)
        and sum(heading_count for heading_count, _ in counts) == 30
    )
    assert all("Rank Item q" in text for text in texts[:3])


def test_a_note_longer_than_a_page_is_printed_whole(tmp_path):
    project = create_table_project(tmp_path)
    project.review.mark([OUTLIER_INDEX], note=" ".join(f"w{number}x" for number in range(1500)))
    assert len(set(re.findall(r"w\d+x", extract_text(*render_pdf_pages(project, tmp_path))))) == 1500


def test_truncated_list_keeps_reviewed_items_and_reports_truncation(tmp_path, monkeypatch):
    for name, limit in {"MAX_HTML_ROW_COUNT": 5, "MAX_CARD_COUNT": 2, "MAX_PICTURED_CARD_COUNT": 1}.items():
        monkeypatch.setattr(content, name, limit)
    project = create_table_project(tmp_path)
    page = render_html(project, tmp_path)
    assert page.cards == sorted(project.result.ranks[project.review.reviewed])[:2]
    for text in ("5 of the 30 items", "2 have a card", "drawn for 1 of the cards", "S03", "S04"):
        assert text in page.text


def test_a_report_is_written_from_a_worker(tmp_path, qtbot):
    project = create_table_project(tmp_path)
    with ThreadPoolExecutor(1) as worker:
        pages = worker.submit(render_pdf_pages, project, tmp_path)
        qtbot.waitUntil(pages.done, timeout=30_000)
    assert project.result.headline in extract_text(pages.result()[0])


def test_a_cancelled_or_misnamed_report_leaves_no_file(tmp_path):
    def cancel(stage, *_):
        if stage == "Writing the PDF":
            raise Cancelled

    project = create_table_project(tmp_path)
    with pytest.raises(Cancelled):
        write_report(project, tmp_path / "report.pdf", cancel)
    with pytest.raises(OddsiftError, match="report.doc"):
        write_report(project, tmp_path / "report.doc")
    assert [file.name for file in tmp_path.iterdir()] == ["table.csv"]
