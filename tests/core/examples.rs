//! Every policy that the project shows to people is a valid one.

use std::fs;

use vkpick::core::policy::keys::KEYS;

use crate::needs::CHECKOUT;
use crate::{policy, rust_files};

/// Our variables, and flags of `run`, that are no keys.
const NOT_KEYS: &[&str] = &[
    "CONFIG",
    "DISABLE",
    "ENABLE",
    "BUILD_LAYER32",
    "TESTS_WITHOUT",
    "VALIDATE",
    "SKIP_DRIVERS",
    "CHECK",
    "USE",
];

fn pages() -> Vec<String> {
    let docs = fs::read_dir(format!("{CHECKOUT}/docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    docs.chain([format!("{CHECKOUT}/README.md").into()])
        .map(|path| fs::read_to_string(path).unwrap())
        .collect()
}

fn blocks(language: &str) -> Vec<String> {
    let fence = format!("```{language}\n");
    pages()
        .iter()
        .flat_map(|page| page.split(&fence).skip(1))
        .map(|rest| rest.split("```").next().unwrap().to_owned())
        .collect()
}

#[test]
fn every_toml_example_is_valid() {
    let examples = blocks("toml");
    assert!(examples.len() >= 8);
    for example in &examples {
        policy(example, &[]);
    }
}

#[test]
fn every_variable_and_flag_in_a_shell_example_is_valid() {
    let mut checked = 0;
    for line in blocks("sh").iter().flat_map(|block| block.lines()) {
        let words: Vec<&str> = line
            .split(" #")
            .next()
            .unwrap()
            .split(" -- ")
            .next()
            .unwrap()
            .split_whitespace()
            .map(|word| word.trim_matches('\''))
            .collect();
        let flags = words
            .windows(2)
            .filter(|pair| line.contains("vkpick run") && !pair[1].starts_with("--"));
        let flags = flags.filter_map(|pair| {
            Some((
                format!(
                    "VKPICK_{}",
                    pair[0].strip_prefix("--")?.replace('-', "_").to_uppercase()
                ),
                pair[1],
            ))
        });
        let variables = words
            .iter()
            .filter_map(|word| word.split_once('='))
            .map(|(name, value)| (name.to_owned(), value.trim_matches('\'')));
        for (name, value) in flags
            .chain(variables)
            .filter(|(name, _)| name.starts_with("VKPICK_"))
        {
            let is_key = KEYS.iter().any(|key| key.variable() == name);
            assert!(
                is_key || NOT_KEYS.contains(&&name["VKPICK_".len()..]),
                "{name} in {line}"
            );
            policy("", &[(&name, value)]);
            checked += usize::from(is_key);
        }
    }
    assert!(checked >= 8);
}

#[test]
fn the_reference_describes_every_key() {
    let reference = fs::read_to_string(format!("{CHECKOUT}/docs/policy.md")).unwrap();
    for key in KEYS {
        assert!(reference.contains(&format!("| `{key}` |")), "{key}");
    }
}

#[test]
fn every_test_that_the_safety_page_cites_exists() {
    let page = fs::read_to_string(format!("{CHECKOUT}/docs/safety.md")).unwrap();
    let files = rust_files("tests");
    let code: String = files.into_iter().map(|(_, text)| text).collect();
    let is_test_name = |word: &&str| word.contains('_') && word.starts_with(char::is_lowercase);
    let cited: Vec<&str> = page
        .split('`')
        .skip(1)
        .step_by(2)
        .filter(is_test_name)
        .collect();
    assert!(cited.len() > 30);
    for name in cited {
        assert!(code.contains(&format!("fn {name}()")), "{name}");
    }
}
