"""The first stage for fibers: the specimen, and rough centre lines in it."""
