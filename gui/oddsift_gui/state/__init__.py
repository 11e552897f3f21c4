"""The open data, the selection and the review. Panels and views observe these objects, and never each other."""
