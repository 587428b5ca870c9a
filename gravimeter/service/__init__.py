"""The live service: link, store and subscribers around the pipeline."""
