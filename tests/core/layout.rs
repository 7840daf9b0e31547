//! The boundaries that docs/development.md draws between the parts of `src`.

use std::collections::{BTreeMap, BTreeSet};

use crate::rust_files;

const FORBIDDEN: [(&str, &[&str]); 3] = [
    (
        "src/core",
        &[
            "crate::system",
            "crate::layer",
            "std::env",
            "std::fs",
            "std::io",
            "std::process",
            "std::time",
            "libc::",
            "tracing::",
            "unsafe ",
        ],
    ),
    ("src/system", &["crate::layer"]),
    (
        "src/cli",
        &["vkpick::layer", "set_var(", "remove_var(", "\nstatic "],
    ),
];

#[test]
fn no_part_touches_what_it_must_not() {
    for (directory, forbidden) in FORBIDDEN {
        let files = rust_files(directory);
        assert!(files.len() > 20);
        for (path, text) in files {
            for word in forbidden {
                assert!(!text.contains(word), "{path} has {word}");
            }
        }
    }
}

/// A module, as its path without `.rs` or `/mod`.
type Module = String;

/// The paths that a file imports from its own crate, in the form of modules.
fn imports(module: &str, text: &str) -> Vec<String> {
    let root = if module.starts_with("src/cli") {
        "src/cli"
    } else {
        "src"
    };
    let mut paths = Vec::new();
    for rest in text.split("\nuse ").skip(1) {
        let tree: String = rest.split(';').next().unwrap().split_whitespace().collect();
        let (prefix, names) = tree.split_once('{').unwrap_or((&tree, ""));
        for name in names.trim_end_matches('}').split(',') {
            let mut path = module.to_owned();
            for part in format!("{prefix}{name}").split("::") {
                match part {
                    "crate" => path = root.to_owned(),
                    "super" => path.truncate(path.rfind('/').unwrap()),
                    _ => path = format!("{path}/{part}"),
                }
            }
            paths.push(path);
        }
    }
    paths
}

/// A module may use what its ancestors declare, so those do not count.
fn import_graph() -> BTreeMap<Module, BTreeSet<Module>> {
    let module_of = |path: &str| {
        path.trim_end_matches(".rs")
            .trim_end_matches("/mod")
            .to_owned()
    };
    let is_within =
        |path: &str, module: &str| format!("{path}/").starts_with(&format!("{module}/"));
    let files = rust_files("src");
    let modules: Vec<Module> = files.iter().map(|(path, _)| module_of(path)).collect();
    let mut graph = BTreeMap::new();
    for (module, (_, text)) in modules.iter().zip(&files) {
        let mut used = BTreeSet::new();
        for path in imports(module, text) {
            let holders = modules.iter().filter(|holder| is_within(&path, holder));
            used.extend(holders.max_by_key(|holder| holder.len()).cloned());
        }
        used.retain(|other| !is_within(module, other));
        graph.insert(module.clone(), used);
    }
    graph
}

/// What is left once the modules that import nothing, or that nothing imports, are peeled off.
fn cycles(mut graph: BTreeMap<Module, BTreeSet<Module>>) -> BTreeMap<Module, BTreeSet<Module>> {
    loop {
        let before = graph.clone();
        graph.retain(|module, used| {
            used.retain(|other| before.contains_key(other));
            !used.is_empty() && before.values().any(|theirs| theirs.contains(module))
        });
        if graph.len() == before.len() {
            return graph;
        }
    }
}

#[test]
fn no_modules_import_each_other_in_a_cycle() {
    let mut graph = import_graph();
    assert_eq!(cycles(graph.clone()), BTreeMap::new());
    // The check can fail.
    let diagnostic = graph.get_mut("src/cli/diagnostic").unwrap();
    diagnostic.insert("src/cli/output".to_owned());
    assert_eq!(cycles(graph).len(), 2);
}
