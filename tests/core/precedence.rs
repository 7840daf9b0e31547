//! Who wins: sources, and the policy that they give.

use vkpick::core::policy::{Key, Policy};

use crate::mix::Mix;

/// A name, the sources, and lines that `describe` must give.
///
/// Sources are split at ` | `. Each is `site: TOML` or `user: TOML` with `;` for a new line,
/// `exe: NAME`, `engine: NAME`, `--key=value` for a flag, or `NAME=value` for a variable.
type Case = (&'static str, &'static str, &'static [&'static str]);

#[rustfmt::skip]
const CASES: &[Case] = &[
    ("defaults", "", &[r#"avoid = ["software"] (built-in)"#, "limit = 0 (built-in)"]),
    ("a user's file beats the site's", "site: limit = 1 | user: limit = 2", &["limit = 2 (user:1)"]),
    ("a site's section beats a user's top level",
        "site: [[app]]; match.exe = 'game'; limit = 1 | user: limit = 2 | exe: game",
        &["limit = 1 (site:3)"]),
    ("a section for another program", "user: [[app]]; match.exe = 'game'; limit = 1 | exe: editor",
        &["limit = 0 (built-in)"]),
    ("a variable beats a section", "user: [[app]]; match.exe = '*'; limit = 1 | VKPICK_LIMIT=3",
        &[r#"limit = "3" (VKPICK_LIMIT)"#]),
    ("a built-in section changes a default", "engine: GTK", &[r#"order = "keep" (built-in)"#]),
    ("a file beats a built-in section", "site: order = 'power' | engine: GTK",
        &[r#"order = "power" (site:1)"#]),
    ("built-in passthrough beats a file", "user: passthrough = false | exe: sway",
        &["passthrough = true (built-in)"]),
    ("a section beats built-in passthrough",
        "user: [[app]]; match.exe = 'sway'; passthrough = false | exe: sway",
        &["passthrough = false (user:3)"]),
    ("a flag that chooses beats built-in passthrough", "--only=intel | exe: sway",
        &["passthrough = false (built-in)"]),
    ("so does a mask", "--mask=16bit | exe: sway", &["passthrough = false (built-in)"]),
    ("a variable does not", "VKPICK_ONLY=intel | exe: sway", &["passthrough = true (built-in)"]),
    ("nor does another flag", "--log=info | exe: sway", &["passthrough = true (built-in)"]),
    ("a flag yields to the user's passthrough", "user: passthrough = true | --only=intel",
        &[r#"only = ["intel"] (VKPICK_ONLY) has no effect, because of passthrough = true (user:1)"#]),
    ("a list of errors keeps the earlier value", "site: vendors = 'intel' | user: vendors = ['acme']",
        &[r#"vendors = ["intel"] (site:1)"#]),
    ("a bad item costs only itself", "user: vendors = ['acme', 'amd']", &[r#"vendors = ["amd"] (user:1)"#]),
    ("denials add up", "site: deny = 'intel' | user: deny = [] | VKPICK_DENY=amd", &["2 denied"]),
    ("masks add up under a lock", "site: mask = '8bit'; lock = 'mask' | user: mask = '16bit'", &["2 masked"]),
    ("a lock beats a user's file", "site: limit = 1; lock = 'limit' | user: limit = 0",
        &["limit = 1 (site:1)", "limit = 0 (user:1) has no effect, because `limit` is locked (site:2)"]),
    ("a lock keeps a default", "site: lock = 'dedupe' | --dedupe=0", &["dedupe = true (built-in)", "1 refused"]),
    ("to restate a locked value is no offence", "site: limit = 1; lock = 'limit' | VKPICK_LIMIT=1",
        &["limit = 1 (site:1)", "0 refused"]),
    ("a lock beats a built-in section in silence", "site: lock = 'order' | engine: GTK",
        &[r#"order = "performance" (built-in)"#, "0 refused"]),
    ("a lock yields to built-in passthrough", "site: limit = 1; lock = 'limit' | exe: sway",
        &["passthrough = true (built-in)"]),
    ("a locked flag is no choice", "site: lock = 'only' | --only=intel | exe: sway",
        &["passthrough = true (built-in)"]),
    ("a locked passthrough stays for a flag", "site: lock = 'passthrough' | --only=intel | exe: sway",
        &["passthrough = true (built-in)"]),
    ("a user's passthrough leaves the locked keys",
        "site: limit = 1; lock = 'limit' | user: passthrough = true; insist = true; log = 'info'",
        &["limit = 1 (site:1)", "insist = false (built-in)", r#"log = "info" (user:3)"#,
          "passthrough = true (user:1) does not turn off the keys that are locked"]),
    ("and the defaults that it turns off are shown as off", "site: lock = 'limit' | user: passthrough = true",
        &["features = [] (user:1)", "avoid = [] (user:1)", r#"order = "keep" (user:1)"#]),
    ("the site's passthrough is whole", "site: passthrough = true; lock = 'limit' | VKPICK_PASSTHROUGH=1",
        &[r#"passthrough = "1" (VKPICK_PASSTHROUGH)"#, "0 refused"]),
    ("a choice takes no limit or pin from a weaker one",
        "choices: limit = 1; pin = true; [[app]]; match.exe = '*'; limit = 0",
        &["limit = 0 (built-in)", "pin = false (built-in)"]),
    ("but keeps those that were written by hand",
        "site: limit = 2 | user: pin = true | choices: limit = 1; pin = false; [[app]]; match.exe = '*'; limit = 0",
        &["limit = 2 (site:1)", "pin = true (user:1)"]),
    ("and asks for nothing that a lock would refuse",
        "site: limit = 2; lock = 'limit' | choices: [[app]]; match.exe = '*'; limit = 0", &["0 refused"]),
    ("a choice that was moved with another's limit keeps it",
        "choices: limit = 1; [[app]]; match.exe = '*'; prefer = 'amd'", &["limit = 1 (choices:1)"]),
    ("DRI_PRIME beats a section", "user: [[app]]; match.exe = '*'; prefer = 'amd' | DRI_PRIME=1!",
        &["DRI_PRIME is preferred", "DRI_PRIME limits"]),
    ("our variables beat DRI_PRIME", "VKPICK_PREFER=amd | VKPICK_LIMIT=2 | DRI_PRIME=1!",
        &["nothing is preferred", "nothing limits"]),
    ("a lock beats DRI_PRIME", "site: lock = 'prefer' | DRI_PRIME=1!",
        &["nothing is preferred", "DRI_PRIME limits",
          r#"DRI_PRIME="1!" has no effect, because `prefer` is locked (site:1)"#]),
    ("an ID filter lifts a flag", "--limit=1 | DRI_PRIME=1! | VK_LOADER_VENDOR_ID_FILTER=0x10de",
        &["shows at most 0", "nothing limits",
          r#"limit = "1" (VKPICK_LIMIT) has no effect beside the loader's ID filters"#]),
    ("an ID filter lifts no lock", "site: limit = 1; lock = 'limit' | VK_LOADER_VENDOR_ID_FILTER=0x10de",
        &["shows at most 1", "the loader's ID filters do not lift `limit`, because it is locked (site:2)"]),
    ("a scheduler is not followed unasked", "CUDA_VISIBLE_DEVICES=1", &["follows 0 lists"]),
    ("a scheduler is followed", "site: follow_cuda = true | CUDA_VISIBLE_DEVICES=1 | ZE_AFFINITY_MASK=0",
        &["follows 1 lists"]),
    ("a user may stop following", "site: follow_cuda = true | CUDA_VISIBLE_DEVICES=1 | VKPICK_FOLLOW_CUDA=0",
        &["follows 0 lists"]),
    ("but not under a lock",
        "site: follow_cuda = true; lock = 'follow_cuda' | CUDA_VISIBLE_DEVICES=1 | VKPICK_PASSTHROUGH=1",
        &["follows 1 lists"]),
];

fn describe(policy: &Policy) -> Vec<String> {
    let external = &policy.external;
    let launch = external.overrides.first();
    let name_if = |is_so: bool| match launch {
        Some(launch) if is_so => launch.statement.origin.to_string(),
        _ => "nothing".to_owned(),
    };
    let lists = external.job_allocations.iter().flat_map(|it| &it.lists);
    let mut lines = vec![
        format!("{} is preferred", name_if(external.beats_prefer)),
        format!("{} limits", name_if(launch.is_some_and(|it| it.exclusive))),
        format!("follows {} lists", lists.count()),
        format!("shows at most {}", policy.limit),
        format!("{} denied", policy.deny.len()),
        format!("{} masked", policy.mask.len()),
        format!("{} refused", policy.refusals.len()),
    ];
    let statement = |key: &Key| policy.statement(*key).to_string();
    lines.extend(vkpick::core::policy::keys::KEYS.iter().map(statement));
    lines.extend(policy.refusals.iter().map(ToString::to_string));
    lines
}

#[test]
fn each_mix_of_sources_gives_its_policy() {
    for (name, sources, expected) in CASES {
        let lines = describe(&Mix::written(sources).policy());
        for line in *expected {
            assert!(
                lines.contains(&line.to_string()),
                "{name}: no `{line}` in {lines:#?}"
            );
        }
    }
}
