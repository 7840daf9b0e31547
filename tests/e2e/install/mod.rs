//! Installing the layer, and turning it on.

mod activation;
mod delivery;
mod leftovers;
mod nixos;
mod ownership;
mod sandboxes;
