#!/bin/sh
# Double-click to start Oddsift from a source download. The first start sets it up.
script=$(readlink -f "$0")
find_python=$(dirname "$script")/find-python.sh

# A file manager gives no terminal, and a set-up has progress to show and may ask for a password.
if [ ! -t 1 ] && [ -n "$DISPLAY$WAYLAND_DISPLAY" ] && ! sh "$find_python" --is-set-up </dev/null; then
    for terminal in x-terminal-emulator konsole xterm; do
        command -v "$terminal" >/dev/null && exec "$terminal" -e sh "$find_python" "$@"
    done
    for terminal in gnome-terminal ptyxis; do
        command -v "$terminal" >/dev/null && exec "$terminal" -- sh "$find_python" "$@"
    done
fi
exec sh "$find_python" "$@"
