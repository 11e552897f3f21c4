#!/bin/sh
# Double-click to start Oddsift from a source download. The first start sets it up.
PATH="$PATH:/opt/homebrew/bin:/usr/local/bin:/Library/Frameworks/Python.framework/Versions/Current/bin"
exec sh "$(dirname "$0")/find-python.sh" "$@"
