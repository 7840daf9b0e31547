//! One module for each subcommand.

pub mod check;
pub mod choose;
pub mod config;
pub mod doctor;
pub mod env;
pub mod generate;
pub mod install;
pub mod list;
pub mod ps;
pub mod run;
pub mod uninstall;
