"""Files that Oddsift ships: icon, style, report template and manual."""
