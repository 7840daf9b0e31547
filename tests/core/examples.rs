//! What the docs show is valid: their policies, flags, links and the tests that they cite.

use std::fs;
use std::path::Path;

use vkpick::core::policy::facts::FACTS;
use vkpick::core::policy::keys::KEYS;

use crate::needs::CHECKOUT;
use crate::{files, policy, rust_files};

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

/// The path and the text of each page.
fn pages() -> Vec<(String, String)> {
    let mut pages = files("docs", ".md");
    for name in ["README.md", "CHANGELOG.md"] {
        let text = fs::read_to_string(format!("{CHECKOUT}/{name}")).unwrap();
        pages.push((name.to_owned(), text));
    }
    pages
}

fn blocks(language: &str) -> Vec<String> {
    let fence = format!("```{language}\n");
    pages()
        .iter()
        .flat_map(|(_, page)| page.split(&fence).skip(1))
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
fn the_policys_page_has_every_key_with_its_default_and_every_match_field() {
    let page = fs::read_to_string(format!("{CHECKOUT}/docs/policy.md")).unwrap();
    let keys = KEYS
        .iter()
        .map(|key| format!("{key} = {}", key.row().default.value()));
    let fields = FACTS.iter().map(|fact| fact.field().name.to_owned());
    for entry in keys.chain(fields) {
        assert!(page.contains(&format!("| `{entry}` |")), "{entry}");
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
fn every_test_that_the_safety_page_cites_exists() {
    let page = fs::read_to_string(format!("{CHECKOUT}/docs/internals/safety.md")).unwrap();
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

/// The name by which a link reaches the heading on this line.
fn anchor(line: &str) -> Option<String> {
    let (_, heading) = line.strip_prefix('#')?.split_once(' ')?;
    let mut name = heading.to_lowercase().replace(' ', "-");
    name.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
    Some(name)
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    let mut checked = 0;
    for (path, text) in pages() {
        let page = Path::new(CHECKOUT).join(&path);
        for rest in text.split("](").skip(1) {
            let (link, _) = rest.split_once(')').unwrap();
            if link.contains("://") {
                continue;
            }
            let target = match link.split('#').next().unwrap() {
                "" => page.clone(),
                file => page.with_file_name(file),
            };
            assert!(target.exists(), "{link} in {path}");
            if let Some((_, name)) = link.split_once('#') {
                let target = fs::read_to_string(target).unwrap();
                let mut anchors = target.lines().filter_map(anchor);
                assert!(anchors.any(|found| found == name), "{link} in {path}");
            }
            checked += 1;
        }
    }
    assert!(checked > 100);
}
