//! Other tools' variables, and what beats what.

mod clusters;
mod launchers;
mod other_tools;
mod precedence;
mod program_variables;
