//! Properties of the readers of suites and of paths.
