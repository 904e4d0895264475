//! Whether a Kubernetes API server takes an object.
