"""The fixed parts of the workspace: header, ranked list, selected item and settings."""
