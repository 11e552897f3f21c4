"""The import panel: the raw file beside the parsed result, and the options that correct a wrong inference."""
