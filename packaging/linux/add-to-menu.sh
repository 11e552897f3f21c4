#!/bin/sh
# Puts Oddsift in this user's menu, and makes .oddsift files open with it. Run it again if you move this folder.
# With --remove, takes both away.
set -eu
here=$(dirname "$(readlink -f "$0")")
data=${XDG_DATA_HOME:-$HOME/.local/share}
entry=$data/applications/oddsift.desktop
type=$data/mime/packages/oddsift.xml
icon=$data/icons/hicolor/scalable/apps/oddsift.svg

if [ "${1:-}" = --remove ]; then
    rm -f "$entry" "$type" "$icon"
    echo "Oddsift is no longer in the menu."
else
    install -D -m 644 "$here/oddsift.xml" "$type"
    install -D -m 644 "$here/oddsift.svg" "$icon"
    mkdir -p "$data/applications"
    # A desktop entry escapes twice: once for the quoted argument, once for the value.
    program=$(printf '%s' "$here/oddsift" | sed -e 's/["`$\\]/\\&/g' -e 's/\\/\\\\/g' -e 's/%/%%/g')
    { grep -v '^Exec=' "$here/oddsift.desktop"; printf 'Exec="%s" %%f\n' "$program"; } >"$entry"
    echo "Oddsift is in the menu, and opens .oddsift files."
fi
if command -v update-mime-database >/dev/null; then update-mime-database "$data/mime"; fi
if command -v update-desktop-database >/dev/null; then update-desktop-database "$data/applications"; fi
