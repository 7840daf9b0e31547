//! One module for each subcommand.

pub mod check;
pub mod choose;
pub mod doctor;
pub mod install;
pub mod list;
pub mod run;
