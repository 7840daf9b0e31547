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

#[test]
fn what_the_user_wrote_is_named_when_it_is_replaced() {
    let settings = [("prefer", "['amd']"), ("limit", "1"), ("pin", "true")]
        .map(|(key, value)| ChoiceLine::new(key, value));
    let mut editor = Editor::new("limit = 2\npin = false\nprefer = 'intel'\ninsist = true\n");
    let replaced = editor
        .save(&programs(&[]), &settings)
        .unwrap()
        .written_by_hand;
    assert_eq!(replaced, ["prefer = \"intel\"", "limit = 2", "pin = false"]);
    assert_eq!(
        editor
            .save(&programs(&[]), &settings)
            .unwrap()
            .written_by_hand,
        [""; 0]
    );
}

#[test]
fn a_note_after_our_mark_is_kept() {
    for ours in [
        "# vkpick use",
        "# vkpick use --only",
        "# vkpick use: Card #2",
    ] {
        let text = preferring(&format!("prefer = ['amd']  {ours}  # it overheats\n"), &[]);
        assert_eq!(text, "# it overheats\nprefer = ['intel']  # vkpick use\n");
    }
    assert!(
        preferring("prefer = ['amd']  # vkpick use since May\n", &[]).starts_with("# since May\n")
    );
}

#[test]
fn a_comment_stays_right_above_its_section() {
    let commented = format!("deny = 'x'\n\n# it stutters\n{}", preferring("", EXE));
    let text = preferring(&commented, ENGINE);
    assert!(
        text.ends_with(commented.trim_start_matches("deny = 'x'\n")),
        "{text}"
    );
    assert!(text.contains("DXVK"));
}

#[test]
fn a_section_with_a_misspelt_field_is_not_the_choice_for_all_programs() {
    let text = preferring("", EXE).replace("exe", "exee");
    let mut editor = Editor::new(&text);
    assert!(
        editor
            .remove(&|choice| choice.programs.is_the_same_as(&programs(&[])))
            .is_empty()
    );
    assert_eq!(editor.finish(), text);
}
