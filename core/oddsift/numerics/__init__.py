"""Statistics and linear algebra that detectors and kinds share. Arrays in, arrays out."""
