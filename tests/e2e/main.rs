//! Behaviour through the real loader. Each test runs programs in a scratch world of its own.

#[path = "../rig/needs.rs"]
mod needs;
#[path = "../world/mod.rs"]
mod world;

const ON_WINE: bool = false;

mod commands;
mod features;
mod guides;
mod install;
mod masks;
mod mesa;
mod overrides;
mod policy;
mod robustness;
mod selection;
mod skipping;
