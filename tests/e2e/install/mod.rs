//! Installing the layer, and turning it on.

mod activation;
mod delivery;
mod leftovers;
mod linkers;
mod moved_homes;
mod nixos;
mod ownership;
mod sandboxes;
