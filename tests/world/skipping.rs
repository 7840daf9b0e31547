//! Laptops with a driver for each vendor, and which of those drivers a program loads.

use super::*;

pub const CACHE: &str = "home/.cache/vkpick";

/// One simulated driver for each vendor, one that finds no device, and the real lavapipe.
pub fn laptops() -> impl Iterator<Item = World> {
    stacks().map(World::bare).inspect(|world| {
        driver(world, "intel", &["iris@0"]);
        driver(world, "nvidia", &["rtx3060@1"]);
        driver(world, "amd", &[]);
        world.lavapipe();
    })
}

pub fn driver(world: &World, name: &str, gpus: &[&str]) {
    world.driver(name, &format!("device = {}", fixture_list(gpus)));
}

pub fn cache_file(world: &World) -> String {
    format!(
        "{CACHE}/{}",
        world
            .files(CACHE)
            .into_iter()
            .find(|name| name.starts_with("drivers-"))
            .unwrap()
    )
}

pub const EVERYWHERE: &str = "prefer = 'intel'\ninsist = true\nskip_drivers = true\n";

pub const ALL: &str = "amd intel lvp nvidia";

pub fn installed_laptops() -> impl Iterator<Item = World> {
    laptops().inspect(|world| {
        world.vkpick(&["install"]).ok();
        world.vkpick(&["list"]).ok();
    })
}

/// The drivers that a job maps, after checking that it sees what it sees without the key.
#[track_caller]
pub fn mapped_by(world: &World, variables: &[&str], mut job: Value) -> String {
    job["query"] = job.get("query").cloned().unwrap_or(json!("extensions"));
    let outcome = world.job(&[variables, &["LD_DEBUG=files"]].concat(), job.clone());
    assert_eq!(
        outcome.report(),
        world
            .job(&[variables, &["VKPICK_SKIP_DRIVERS=0"]].concat(), job)
            .report()
    );
    assert_eq!(outcome.messages(), [""; 0]);
    outcome.drivers()
}

#[track_caller]
pub fn mapped(world: &World, variables: &[&str]) -> String {
    mapped_by(world, variables, json!({ "api": 3, "requests": [{}] }))
}
