//! The pure core: seeded property tests, the generated table, and the examples in the docs.

mod built_in;
mod caps;
mod chains;
mod decisions;
mod examples;
mod launchers;
mod layout;
mod mix;
#[path = "../rig/needs.rs"]
mod needs;
mod precedence;
mod promises;
mod random_chain;
mod registry;

use std::fs;

use vkpick::core::policy::{
    Authority, Facts, Lookups, Policy, PolicyError, Source, Sources, Variables,
};

use needs::CHECKOUT;

fn parse(text: &str, variables: &[(&str, &str)]) -> (Policy, Vec<PolicyError>) {
    let variables = Variables::default().with(
        variables
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string())),
    );
    let mut sources = Sources::new(variables, Lookups::default());
    sources.add_file(Source::File(Authority::Site, "test".into()), text);
    sources.resolve(&Facts::default())
}

#[track_caller]
fn policy(text: &str, variables: &[(&str, &str)]) -> Policy {
    let (policy, errors) = parse(text, variables);
    assert!(errors.is_empty(), "{}\n{text}", errors[0]);
    policy
}

/// Runs a check on seeded random input, and names the seed that fails.
fn for_seeds(count: u64, check: impl Fn(&mut fastrand::Rng) + std::panic::RefUnwindSafe) {
    for seed in 0..count {
        assert!(
            std::panic::catch_unwind(|| check(&mut fastrand::Rng::with_seed(seed))).is_ok(),
            "seed {seed}"
        );
    }
}

fn pick<T: Copy>(rng: &mut fastrand::Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

/// The path, from the checkout, and the text of each file with this ending in a directory or below it.
fn files(directory: &str, ending: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(format!("{CHECKOUT}/{directory}")).unwrap() {
        let entry = entry.unwrap();
        let path = format!("{directory}/{}", entry.file_name().display());
        if entry.path().is_dir() {
            found.extend(files(&path, ending));
        } else if path.ends_with(ending) {
            found.push((path, fs::read_to_string(entry.path()).unwrap()));
        }
    }
    found
}

fn rust_files(directory: &str) -> Vec<(String, String)> {
    files(directory, ".rs")
}
