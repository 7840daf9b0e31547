//! Behaviour through the real loader. Each test runs programs in a scratch world of its own.

#[path = "../rig/needs.rs"]
mod needs;
#[path = "../world/mod.rs"]
mod world;

const ON_WINE: bool = false;

mod activation;
mod additions;
mod blame;
mod cap_rules;
mod capped_versions;
mod caps;
mod cases;
mod choices;
mod choose;
mod clusters;
mod default_gpu;
mod delivery;
mod doctor;
mod faults;
mod footprint;
mod help;
mod hostile_policies;
mod inventory_changes;
mod known_programs;
mod landing;
mod launchers;
mod leftovers;
mod lifecycle;
mod list;
mod loaders;
mod mask_rules;
mod mask_sweeps;
mod masks;
mod nixos;
mod other_layers;
mod other_tools;
mod ownership;
mod policy;
mod program_variables;
mod ps;
mod ps_causes;
mod ps_of_real_programs;
mod real_drivers;
mod real_programs;
mod recipes;
mod record;
mod requests;
mod sandboxes;
mod saved_choices;
mod site;
mod skip_drivers;
mod skip_faults;
mod sleep;
mod start_up;
mod steam;
mod sweeps;
mod switch;
