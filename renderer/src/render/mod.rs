//! From a [`Release`] to a [`Manifest`], by way of a [`Plan`].

mod add_on;
mod decisions;
mod fate;
pub(crate) mod kube_version;
mod kustomize;
mod manifest;
mod plan;
mod post_render;
mod release;
mod renderer;
pub(crate) mod settings;
mod source_map;
mod world;

pub(crate) use self::add_on::manifests_in;
pub use self::manifest::Manifest;
pub(crate) use self::plan::{Inputs, Plan};
pub(crate) use self::post_render::PostRenderer;
pub use self::release::Release;
pub(crate) use self::release::Switches;
pub use self::renderer::Renderer;
pub(crate) use self::source_map::Mapped;
pub(crate) use self::world::{Answers, World};
