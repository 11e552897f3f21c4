"""The main window and what surrounds the data: start screen, menus, files and help. Light to import."""
