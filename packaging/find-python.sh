#!/bin/sh
# For the Linux and macOS launchers: runs launch.py with any Python that can, and keeps a failure in view.
exit_with_status() {
    if [ -t 0 ] && [ "$1" -ne 0 ]; then
        printf 'Press Enter to close. '
        read -r _
    fi
    exit "$1"
}

probe='import sys; assert sys.version_info >= (3, 8); print(sys.executable)'
for name in python3 python python3.15 python3.14 python3.13 python3.12 python3.11 python3.10 python3.9 python3.8; do
    # Resolved from /, because in the source directory a pyenv shim fails unless it has the version in .python-version.
    if executable=$(cd / && "$name" -c "$probe" 2>/dev/null); then
        "$executable" "$(dirname "$0")/launch.py" "$@"
        exit_with_status $?
    fi
done
echo "Oddsift needs Python 3.8 or later. Install it from https://www.python.org/downloads/, then start again." >&2
exit_with_status 1
