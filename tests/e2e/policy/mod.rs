//! Where a policy comes from, and what it says of itself.

mod files;
mod hostile_files;
mod log;
mod sections;
mod site;
