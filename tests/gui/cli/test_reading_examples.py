"""The examples in the manual's page on formats."""

import json
import re
import shlex

from click.testing import CliRunner

from oddsift.readers.options import READING_OPTIONS
from oddsift_gui.cli.arguments import commands, format_option_flag
from sample_files import write_sample, write_treatments
from sample_projects import ROOT

PAGE = (ROOT / "docs" / "formats.md").read_text("utf-8")


def test_the_examples_do_what_they_say(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_treatments(tmp_path / "treatments.csv")
    write_sample("table", tmp_path).rename("mice.csv")
    write_sample("curves", tmp_path).rename("spectra.csv")
    lines = re.findall(r"^oddsift (inspect .*)", PAGE, re.MULTILINE)
    cells, females, spectra = (
        json.loads(CliRunner().invoke(commands, [*shlex.split(line), "--json"]).stdout) for line in lines
    )
    assert (cells["items"], females["items"]) == (16, 15) and "Sex" in spectra["annotations"]


def test_every_reading_option_is_described():
    assert [option.name for option in READING_OPTIONS if f"`{format_option_flag(option.name)}" not in PAGE] == []
