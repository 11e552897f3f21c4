"""A package for each kind of data, with the same modules in each: features, recipe, explain."""
