use vkpick::core::policy::Fact;

use super::*;

const EXE: &[(Fact, &str)] = &[(Fact::Exe, "game")];
const ENGINE: &[(Fact, &str)] = &[(Fact::Engine, "DXVK")];

fn programs(fields: &[(Fact, &str)]) -> ProgramMatch {
    let mut programs = ProgramMatch::default();
    for (fact, text) in fields {
        programs.add(*fact, text);
    }
    programs
}

fn saved(text: &str, fields: &[(Fact, &str)], settings: &[(&'static str, &str)]) -> String {
    let lines: Vec<_> = settings
        .iter()
        .map(|(key, value)| ChoiceLine::new(key, value))
        .collect();
    let mut editor = Editor::new(text);
    editor.save(&programs(fields), &lines).unwrap();
    editor.finish()
}

fn preferring(text: &str, fields: &[(Fact, &str)]) -> String {
    saved(text, fields, &[("prefer", "['intel']")])
}

#[test]
fn a_top_level_choice_goes_after_the_keys_and_above_a_tables_comment() {
    let line = "prefer = ['intel']  # vkpick use\n";
    for (before, after) in [
        ("", ""),
        ("# mine\n", ""),
        (
            "deny = 'x'\n",
            "# of the section\n[[app]]\nmatch.exe = 'a'\nlimit = 1\n",
        ),
        (
            "# of the file\n\n",
            "# of the section\n[[app]]\nmatch.exe = 'a'\nlimit = 1\n",
        ),
    ] {
        assert_eq!(
            preferring(&format!("{before}{after}"), &[]),
            format!("{before}{line}{after}")
        );
    }
}

#[test]
fn saving_and_removing_restores_every_byte() {
    for original in [
        "",
        "deny = 'x'",
        "\u{feff}deny = 'x'  # why\r\n\r\n",
        "deny = [\n  'x',  # one\n]\n\n[[app]]\nmatch.exe = 'a'\nlimit = 1\n",
    ] {
        for fields in [&[], EXE] {
            let changed = preferring(original, fields);
            assert_ne!(changed, original);
            let mut editor = Editor::new(&changed);
            assert_eq!(editor.remove(&|_| true).len(), 1);
            assert_eq!(editor.finish(), original);
        }
    }
}

#[test]
fn a_narrower_choice_stays_last_whichever_is_saved_first() {
    let text = preferring(&preferring("", EXE), ENGINE);
    assert_eq!(text, preferring(&preferring("", ENGINE), EXE));
    assert!(text.find("DXVK").unwrap() < text.find("game").unwrap());
}

#[test]
fn a_second_choice_for_the_same_programs_replaces_the_first() {
    let first = saved("", EXE, &[("prefer", "['amd']"), ("limit", "1")]);
    assert_eq!(
        preferring(&first, &[(Fact::Exe, "game")]),
        preferring("", EXE)
    );
}

#[test]
fn a_choice_does_not_inherit_the_pin_of_a_weaker_one() {
    let pinned = saved("", &[], &[("prefer", "['amd']"), ("pin", "true")]);
    assert!(preferring(&pinned, EXE).ends_with("pin = false  # vkpick use\n"));
    assert!(!preferring(&preferring("", &[]), EXE).contains("pin"));
}
