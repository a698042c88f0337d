"""The page and the table for reviewing an output folder, whichever runs have filled it."""
