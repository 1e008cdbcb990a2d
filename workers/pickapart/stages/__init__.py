"""The rq jobs, and the worker that runs them."""
