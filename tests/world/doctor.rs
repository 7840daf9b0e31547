//! A machine in which `vkpick doctor` finds nothing, and the checking of what it finds in others.

use super::*;

pub const DOCTOR: &[&str] = &["doctor", "--json"];

/// A laptop with the layer installed, in which the doctor sees nothing of the real machine.
pub fn healthy() -> impl Iterator<Item = World> {
    worlds(&["iris@0", "rtx3060@1", "llvmpipe"])
        .filter(|_| has_namespaces())
        .map(|mut world| {
            world
                .replace("/etc")
                .replace("/sys")
                .replace("/dev")
                .write("root/dev/dri/renderD128", "");
            world.pci_device(0, ["030000", "8086", "46a6"]);
            world.pci_device(1, ["030200", "10de", "2520"]);
            world.pci_device(2, ["020000", "8086", "15f3"]);
            world.pci_device(3, ["030000", "1a03", "2000"]);
            world
        })
}

/// Each of `expected` is a severity and a kind, as in "note opt_in", then parts of the message or the fix.
#[track_caller]
pub fn assert_findings(outcome: Outcome, expected: &[&[&str]]) {
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let findings = report["findings"].as_array().unwrap();
    let text = |finding: &Value, fields: [&str; 2]| {
        fields
            .map(|field| finding[field].as_str().unwrap())
            .join(" ")
    };
    let found: Vec<String> = findings
        .iter()
        .map(|finding| text(finding, ["severity", "kind"]))
        .collect();
    let wanted: Vec<&str> = expected.iter().map(|parts| parts[0]).collect();
    assert_eq!(found, wanted, "{report:#}{}", outcome.stderr);
    let has_problem = wanted.iter().any(|label| label.starts_with("problem"));
    assert_eq!(outcome.code, Some(has_problem.into()));
    for (finding, parts) in findings.iter().zip(expected) {
        let sentences = text(finding, ["message", "fix"]);
        assert!(
            parts[1..].iter().all(|part| sentences.contains(part)),
            "wanted {parts:?} in {sentences}"
        );
    }
}

/// What the doctor finds on the healthy laptop after one change.
#[track_caller]
pub fn check(variables: &[&str], change: impl Fn(&mut World), expected: &[&[&str]]) {
    for mut world in healthy() {
        change(&mut world);
        assert_findings(world.run(variables, VKPICK, DOCTOR), expected);
    }
}
