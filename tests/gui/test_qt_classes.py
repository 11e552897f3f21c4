import os
import subprocess
import sys

RACE_SCRIPT = """
import sys, threading
import oddsift_gui
from PySide6 import QtWidgets

application = QtWidgets.QApplication([])
sys.setswitchinterval(1e-5)
for name in ("QTreeView", "QLineEdit", "QDateTimeEdit", "QTabWidget", "QSlider", "QFileDialog", "QComboBox"):
    worker = threading.Thread(target=getattr, args=(QtWidgets, name))
    worker.start()
    getattr(QtWidgets, name)().children()
    worker.join()
"""


def test_a_worker_may_import_a_class_while_the_window_first_uses_it():
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYSIDE")}
    environment |= {"QT_QPA_PLATFORM": "offscreen", "PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run([sys.executable, "-c", RACE_SCRIPT], env=environment).returncode == 0
