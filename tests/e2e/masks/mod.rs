//! Masks and caps.

mod cap_rules;
mod capped_versions;
mod caps;
mod queries;
mod rules;
mod sweeps;
