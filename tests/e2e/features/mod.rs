//! Enabling features and extensions.

mod additions;
mod requests;
mod sweeps;
mod tools;
