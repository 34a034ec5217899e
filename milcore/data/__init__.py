"""Files in, `Dataset` out: readers, image regions and features, samples and generators."""
