"""PyInstaller only logs a hidden import that it cannot find, so a renamed module would be missing from the app."""

import re
import subprocess
import sys

from sample_projects import ROOT

PNG_AND_TIFF_CODECS = "png lzw packbits ccittfax4 floatpred deflate zlib lzma zstd jpeg ljpeg jpegsof3 jpeg2k webp lerc"
CZI_CODECS = "jpegxr zstd1 chunked"
PRINT_LOADED_MODULES = """
import sys, imagecodecs
for codec in sys.argv[1:]:
    getattr(imagecodecs, f"{codec}_decode")
print(*(name.removeprefix("imagecodecs._") for name in sys.modules if name.startswith("imagecodecs._")))
"""


def test_the_bundled_codec_modules_are_those_that_the_supported_compressions_load():
    spec_text = (ROOT / "packaging" / "oddsift.spec").read_text("utf-8")
    bundled_modules = re.search(r'CODECS = "(.*?)"', spec_text)[1].split()
    command = [sys.executable, "-c", PRINT_LOADED_MODULES, *PNG_AND_TIFF_CODECS.split(), *CZI_CODECS.split()]
    assert set(subprocess.check_output(command, text=True).split()) == set(bundled_modules)
