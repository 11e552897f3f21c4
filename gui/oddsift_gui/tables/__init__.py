"""An experiment's summaries as rows of text, for the window and the report. Making them needs no Qt."""
