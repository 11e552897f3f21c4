# The PyInstaller recipe for all three systems. Run it through bundle.py, which prepares build/staged.
import re
import sys
from importlib import metadata
from pathlib import Path

from PyInstaller.utils.hooks import collect_submodules, copy_metadata

ROOT = Path(SPECPATH).parent
STAGED = ROOT / "build" / "staged"
SOURCES = [str(ROOT / name) for name in ("core", "gui", "resources")]
sys.path[:0] = SOURCES

from oddsift import __version__

# Installed beside us, or imported by a library only for features that Oddsift never uses.
UNUSED_MODULES = """
    transformers huggingface_hub pyod fdasrsf matplotlib pytest _pytest hypothesis mypy Cython IPython tkinter
    openpyxl odf xlwt pypdf setuptools sympy mpmath fsspec pygments
    torch._dynamo torch._inductor torch.onnx torch.distributed.tensor torch.distributed.checkpoint
    torch.distributed.fsdp torch.distributed.elastic torch.distributed.pipelining torch.testing._internal.opinfo
    torch.testing._internal.distributed torch.testing._internal.common_methods_invocations
    sklearn.datasets PIL._avif PIL.AvifImagePlugin PIL.ImageTk
    pyarrow.flight pyarrow._flight pyarrow._s3fs pyarrow._gcsfs pyarrow._azurefs pyarrow._hdfs pyarrow.tests
    pyarrow._orc pyarrow._substrait pyarrow._dataset_parquet pyarrow._dataset_orc
    dask ome_types resource_backed_dask_array xsdata brukeropus.control wdf.browser h5py.tests rdata.tests xarray.tests
    PySide6.QtQml PySide6.QtQuick PySide6.QtNetwork PySide6.QtSql pyqtgraph.examples pyqtgraph.opengl
""".split()
UNUSED_FILES = re.compile(
    r"""
      ^torch/(test|include|share)/ | ^torch/bin/(?!torch_shm_manager) | ^torch/lib/.*(test|\.lib$|\.a$)
    | ^torch/(?!.*(config|functional|modules/rnn)\.py$).*\.py$  # second copies; only these few read their own source
    | ^pyarrow/(include|src|tests)/ | arrow_(python_)?flight | arrow_(s3|gcs|azure) | libarrow_python\.so(\.\d+\.0\.0)?$
    | ^PySide6/.*(translations/|qgtk3|qtvirtualkeyboard|qpdf|qvnc|eglfs|egldeviceintegrations|qlinuxfb|/generic/)
    | \.(pyi|pyx|pxd|pxi|h|hpp|cpp|cu|cuh)$
    """,
    re.VERBOSE,
)
# imagecodecs loads each on first use, where PyInstaller cannot see it. These are for PNG, TIFF and CZI.
CODECS = "shared shared_cython imcd ccitt deflate zlib png jpeg ljpeg jpegsof3 jpeg2k jpegxr lerc lzma webp zstd czi".split()
# Imported only by compiled modules or by name, where PyInstaller cannot see it.
UNSEEN_MODULES = [
    "pyarrow._parquet",
    "pyarrow.pandas_compat",
    *collect_submodules("narwhals._pandas_like"),  # for pyreadstat
    *collect_submodules("chardet"),  # clevercsv imports it
    *(file.name.partition(".")[0] for file in metadata.files("chardet") if "__mypyc" in file.parts[0]),
]
ASK_THEIR_VERSION = ("nd2", "xarray", "numpy", "pandas")

analysis = Analysis(
    [str(ROOT / "main.py")],
    pathex=SOURCES,
    datas=[
        (str(ROOT / "resources" / "oddsift_resources"), "oddsift_resources"),
        (str(ROOT / "docs"), "oddsift_resources/manual"),
        (str(STAGED / "image_model"), "oddsift_resources/image_model"),
        (str(STAGED / "licences"), "licences"),
        *(entry for name in ASK_THEIR_VERSION for entry in copy_metadata(name)),
    ],
    hiddenimports=[
        *collect_submodules("oddsift"),
        *collect_submodules("oddsift_gui"),
        "oddsift_resources",
        *UNSEEN_MODULES,
        *(f"imagecodecs._{codec}" for codec in CODECS),
    ],
    excludes=UNUSED_MODULES,
    module_collection_mode={"oddsift": "py"},  # numba keeps compiled code by its source file
)
for files in (analysis.binaries, analysis.datas):
    files[:] = [entry for entry in files if not UNUSED_FILES.search(Path(entry[0]).as_posix())]

code = PYZ(analysis.pure)
# A Windows program either has a console or has none, so there the command line is a second program.
PROGRAMS = {"win32": {"Oddsift": False, "oddsift-cli": True}, "darwin": {"oddsift": False}}
icon = None if sys.platform == "linux" else str(STAGED / "icon.png")
programs = [
    EXE(code, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon, upx=False)
    for name, console in PROGRAMS.get(sys.platform, {"oddsift": True}).items()
]
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="Oddsift", upx=False)

if sys.platform == "darwin":
    PROJECT_TYPE = "org.oddsift.project"
    BUNDLE(
        folder,
        name="Oddsift.app",
        icon=icon,
        bundle_identifier="org.oddsift.app",
        version=__version__,
        info_plist={
            "CFBundleDocumentTypes": [
                {"CFBundleTypeName": "Oddsift project", "CFBundleTypeRole": "Editor", "LSItemContentTypes": [PROJECT_TYPE]}
            ],
            "UTExportedTypeDeclarations": [
                {
                    "UTTypeIdentifier": PROJECT_TYPE,
                    "UTTypeConformsTo": ["public.data"],
                    "UTTypeTagSpecification": {"public.filename-extension": ["oddsift"]},
                }
            ],
        },
    )
