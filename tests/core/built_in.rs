//! Generates manifest/policy.toml from the table of keys and the built-in sections.

use std::fs;

use vkpick::core::policy::Key;
use vkpick::core::policy::built_in::KINDS;
use vkpick::core::policy::keys::KEYS;
use vkpick::core::text::{joined, quoted};

use crate::needs::CHECKOUT;
use crate::policy;

const HEAD: &str = "\
# vkpick's built-in policy, and an example for your own. It is generated from the code.
#
# Put only the keys that you change in ~/.config/vkpick/policy.toml or /etc/vkpick/policy.toml.
# `vkpick check` validates a file, and `vkpick list` shows its effect.
";

fn list_of(names: &str) -> String {
    let names: Vec<String> = names.split(',').map(quoted).collect();
    if names.len() <= 6 {
        return format!("[{}]", joined(names, ", "));
    }
    let rows = names
        .chunks(6)
        .map(|row| format!("    {},\n", joined(row, ", ")));
    format!("[\n{}]", rows.collect::<String>())
}

fn generate() -> String {
    let mut text = HEAD.to_owned();
    for key in KEYS {
        let row = key.row();
        // Written out, it would override the caution under a seccomp filter.
        let comment = if *key == Key::Record { "# " } else { "" };
        text += &format!(
            "\n# {}\n{comment}{key} = {}\n",
            row.help,
            row.default.value()
        );
    }
    for kind in &KINDS {
        text += &format!("\n# {}", kind.why.replace('\n', "\n# "));
        for (fact, names) in kind.known_by {
            text += &format!(
                "\n[[app]]\nmatch.{} = {}\n",
                fact.field().name,
                list_of(names)
            );
            if kind.only_windowed {
                text += "match.windowed = true\n";
            }
            for (key, literal) in kind.sets {
                text += &format!("{key} = {}\n", literal.value());
            }
        }
    }
    text
}

#[test]
fn the_example_file_is_the_built_in_policy() {
    let (path, text) = (format!("{CHECKOUT}/manifest/policy.toml"), generate());
    if std::env::var_os("VKPICK_TESTS_UPDATE").is_some() {
        fs::write(&path, &text).unwrap();
    }
    assert!(
        fs::read_to_string(&path).unwrap() == text,
        "manifest/policy.toml is out of date; VKPICK_TESTS_UPDATE=1 writes it again"
    );
    // As a file, it is valid and changes no value.
    let (as_file, built_in) = (policy(&text, &[]), policy("", &[]));
    for key in KEYS {
        let [ours, files] = [&built_in, &as_file].map(|policy| policy.statement(*key));
        assert_eq!(ours.value.to_string(), files.value.to_string());
    }
}

#[test]
fn every_default_is_valid() {
    let built_in = policy("", &[]);
    for key in KEYS {
        assert!(built_in.winner(*key).is_some(), "{key}");
    }
    assert_eq!(built_in.quirk[0].skip.len(), 3);
}
