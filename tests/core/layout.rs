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
            let imported = paths_in(&text);
            for word in forbidden {
                let is_imported = imported.iter().any(|it| it.starts_with(word));
                assert!(!text.contains(word) && !is_imported, "{path} has {word}");
            }
        }
    }
}

/// A module, as its path without `.rs` or `/mod`.
type Module = String;

type Graph = BTreeMap<Module, BTreeSet<Module>>;

/// Each path in a file's code, with the braces of its imports multiplied out.
fn paths_in(text: &str) -> Vec<String> {
    let (mut paths, mut prefixes, mut path) = (Vec::new(), Vec::<String>::new(), String::new());
    let code = text
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    for letter in code.collect::<Vec<_>>().join("\n").chars() {
        if letter.is_alphanumeric() || "_:".contains(letter) {
            path.push(letter);
            continue;
        }
        let whole = format!("{}{path}", prefixes.last().map_or("", String::as_str));
        if letter == '{' && path.ends_with("::") {
            prefixes.push(whole);
        } else if !path.is_empty() && whole.contains("::") {
            paths.push(whole);
        }
        if letter == '}' {
            prefixes.pop();
        }
        path.clear();
    }
    paths
}

#[test]
fn imports_in_braces_are_seen() {
    let text = "use std::{env, io::{self, Read}};\n// std::fs\nfn f() { crate::a::b(c) }\n";
    assert_eq!(
        paths_in(text),
        ["std::env", "std::io::self", "std::io::Read", "crate::a::b"]
    );
}

/// Where a path that this module has written leads, in the form of a module.
fn resolve(module: &str, written: &str) -> String {
    let root = if module.starts_with("src/cli") {
        "src/cli"
    } else {
        "src"
    };
    let mut path = module.to_owned();
    for part in written.split("::") {
        match part {
            "crate" => path = root.to_owned(),
            "super" => path.truncate(path.rfind('/').unwrap()),
            _ => path = format!("{path}/{part}"),
        }
    }
    path
}

fn is_within(path: &str, module: &str) -> bool {
    format!("{path}/").starts_with(&format!("{module}/"))
}

/// A module may use what its ancestors declare, so those do not count.
fn import_graph() -> Graph {
    let module_of = |path: &str| {
        path.trim_end_matches(".rs")
            .trim_end_matches("/mod")
            .to_owned()
    };
    let files = rust_files("src");
    let modules: Vec<Module> = files.iter().map(|(path, _)| module_of(path)).collect();
    let mut graph = BTreeMap::new();
    for (module, (_, text)) in modules.iter().zip(&files) {
        let mut used = BTreeSet::new();
        for written in paths_in(text) {
            let path = resolve(module, &written);
            let holders = modules.iter().filter(|holder| is_within(&path, holder));
            used.extend(holders.max_by_key(|holder| holder.len()).cloned());
        }
        used.retain(|other| !is_within(module, other));
        graph.insert(module.clone(), used);
    }
    graph
}

/// Each import, as one between the files or folders that stand side by side above its two ends.
fn between_siblings(graph: &Graph) -> Graph {
    let mut siblings = Graph::new();
    for (module, used) in graph {
        for other in used.iter().filter(|other| !is_within(other, module)) {
            let shared = module
                .split('/')
                .zip(other.split('/'))
                .take_while(|(one, other)| one == other)
                .count();
            let above = |path: &str| Vec::from_iter(path.split('/').take(shared + 1)).join("/");
            siblings
                .entry(above(module))
                .or_default()
                .insert(above(other));
        }
    }
    siblings
}

/// What is left once the modules that import nothing, or that nothing imports, are peeled off.
fn cycles(mut graph: Graph) -> Graph {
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

#[test]
fn nor_do_the_folders() {
    let mut graph = import_graph();
    assert_eq!(cycles(between_siblings(&graph)), BTreeMap::new());
    // This makes no cycle of files.
    let families = graph.get_mut("src/cli/probe/families").unwrap();
    families.insert("src/cli/report/json".to_owned());
    assert!(cycles(between_siblings(&graph)).contains_key("src/cli/probe"));
}
