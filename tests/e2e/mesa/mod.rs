//! Mesa's real RADV, NVK, Turnip and Honeykrisp, over drm-shim, which stands in for the kernel.
//! They list a GPU, make devices and compile pipelines, but run no shader.

mod commands;
mod layer;
mod machine;
mod models;
