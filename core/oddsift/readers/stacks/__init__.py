"""The image formats. Each module has `open_stack(stream) -> Stack`, which reads no pixels until they are asked for."""
