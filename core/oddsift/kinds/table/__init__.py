"""Tables: measurements in columns."""
