//! The commands that explain and choose.

mod choice_sequences;
mod choose;
mod config;
mod damaged_installs;
mod doctor;
mod everyday;
mod faulty_layers;
mod gate;
mod help;
mod list;
mod missing_gpus;
mod nvidia_advice;
mod obstacles;
mod old_choices;
mod other_machines;
mod plain_run;
mod ps;
mod ps_causes;
mod ps_of_real_programs;
mod saved_choices;
mod steam;
mod switch;
mod switch_in_jobs;
mod trials;
mod truthfulness;
mod typed_names;
