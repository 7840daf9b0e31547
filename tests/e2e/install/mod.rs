//! Installing the layer, and turning it on.

mod activation;
mod all_flatpaks;
mod delivery;
mod leftovers;
mod linkers;
mod moved_homes;
mod nixos;
mod ownership;
mod sandboxes;
