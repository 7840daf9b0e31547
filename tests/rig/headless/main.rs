//! A headless Vulkan program that prints what it sees, as a JSON line that starts with `REPORT`.
//! Its one argument is a `Job` in JSON. It enables no feature unless the job says so.
//!
//! It shares no code with the layer, so that one mistake cannot cancel another.

// Every unsafe operation here is a Vulkan or libc call whose one contract is the specification's.
#![allow(unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

mod allocator;
mod compute;
mod figures;
#[cfg(unix)]
mod habits;
mod look;
mod offer;
#[path = "../platform.rs"]
mod platform;
mod request;
mod scenarios;
mod session;
mod steps;

use serde::Deserialize;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Job {
    /// The minor version; without it there is no `VkApplicationInfo`.
    api: Option<u32>,
    name: Option<String>,
    engine: Option<String>,
    layers: Vec<String>,
    instance_extensions: Vec<String>,
    /// Also try short arrays, and list the groups.
    thorough: bool,
    tools: bool,
    /// One device is created for each, on the physical device at `device`.
    requests: Vec<request::Request>,
    device: usize,
    /// SPIR-V of small-types.comp, to run on each device.
    shader: Option<String>,
    /// Only make the shader's pipeline, for a driver that has no GPU to run it on.
    only_compiles: bool,
    /// Commands to look up, to report which library each lies in.
    resolve: Vec<String>,
    /// Report what each device offers in these structs, as eight threads see it at once.
    offers: Option<Vec<offer::Wanted>>,
    /// Report that once, for the physical device at `device`, by only the queries of the job's version.
    glance: Option<Vec<offer::Wanted>>,
    /// Report what each device says of itself, by every form of each query that the instance has.
    figures: bool,
    /// Make a device with all that is offered.
    takes_all: Option<Vec<offer::Wanted>>,
    /// The query to make before each instance: `version`, `layers` or `extensions`.
    query: Option<String>,
    /// Report the answers to all three of those.
    all_queries: bool,
    /// The same as `sets`, between the query and the instance.
    sets_later: Vec<(String, String)>,
    allocator: bool,
    /// Variables that the program sets for itself, before its first Vulkan call.
    sets: Vec<(String, String)>,
    scenario: scenarios::Scenario,
}

fn main() {
    // A hang fails its test, not the whole run.
    unsafe { platform::start_program(400) };
    let job: Job = serde_json::from_str(&std::env::args().nth(1).unwrap_or("{}".into())).unwrap();
    job.sets
        .iter()
        .for_each(|(name, value)| unsafe { std::env::set_var(name, value) });
    unsafe { scenarios::run(&job) };
}

fn report(value: &serde_json::Value) {
    println!("REPORT {value}");
}
