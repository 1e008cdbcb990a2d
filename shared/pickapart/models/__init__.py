"""The files of a models folder, and how photographs and drawings become them."""
