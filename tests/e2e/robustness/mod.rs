//! The layer never harms the program.

mod faults;
mod footprint;
mod forged_records;
mod lifecycle;
mod loaders;
mod other_layers;
mod record;
mod start_up;
