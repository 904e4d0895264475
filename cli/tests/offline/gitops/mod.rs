//! `from`, `mirrors` and `diff --base`, as far as they need neither kustomize nor helmfile.

mod argocd;
mod base;
mod drift;
mod flux;
mod mirrors;
mod project;
pub mod repository;
