"""One module for each thing that can be trained or evaluated."""
