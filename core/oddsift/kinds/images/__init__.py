"""Images: by their pixels, by built-in descriptors, or by a pretrained model."""
