//! Tells a misspelt word, such as `nvidai`, or another tool's word, such as `hybrid`,
//! from the name of a GPU that is not plugged in.

use anyhow::{Result, bail};
use vkpick::core::device::names::{TYPES, driver, vendor};
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::policy::Selector;
use vkpick::core::policy::syntax::value::words;

use super::GpuSelector;

/// Other tools' words for a mode, and what to type instead.
const MODES: [(&[&str], &str); 3] = [
    (
        &[
            "hybrid",
            "auto",
            "automatic",
            "default",
            "ondemand",
            "offload",
            "optimus",
            "prime",
            "switchable",
        ],
        "to let vkpick choose, name no GPU: `vkpick use --reset` removes a saved choice",
    ),
    (
        &[
            "card",
            "dedicated",
            "performance",
            "highperformance",
            "asusmuxdgpu",
        ],
        "for the card, type `discrete`",
    ),
    (
        &[
            "powersaving",
            "powersave",
            "lowpower",
            "eco",
            "internal",
            "onboard",
        ],
        "for the built-in GPU, type `integrated`",
    ),
];

pub fn refuse(gpu: &GpuSelector, devices: &[DeviceInfo]) -> Result<()> {
    if let Some(instead) = instead_of_mode(gpu, devices) {
        bail!(
            "{} is another tool's word for a mode, and names no GPU; {instead}",
            gpu.value
        );
    }
    if let Some(meant) = suggestion(gpu, devices) {
        let word = gpu.value.text().unwrap_or_default();
        bail!(
            "`{word}` matches no device; did you mean `{meant}`? If it is part of the name of a GPU that is not here, write name={word}"
        );
    }
    Ok(())
}

/// `None` unless it is such a word, and is in no device's name.
fn instead_of_mode(gpu: &GpuSelector, devices: &[DeviceInfo]) -> Option<&'static str> {
    let word = gpu
        .value
        .text()
        .ok()?
        .to_lowercase()
        .replace(['-', '_', ' '], "");
    let (_, instead) = MODES
        .iter()
        .find(|(words, _)| words.contains(&word.as_str()))?;
    gpu.selector.select(devices).is_empty().then_some(instead)
}

/// What was probably meant, if a bare word matches no device.
fn suggestion(gpu: &GpuSelector, devices: &[DeviceInfo]) -> Option<String> {
    let text = gpu.value.text().ok()?.to_lowercase();
    let is_name =
        matches!(&gpu.selector, Selector::Any(parts) if matches!(parts[..], [Selector::Name(_)]));
    // Model numbers are all near one another, and a glob or a field is no typo.
    let is_bare_word = !text.contains(|c: char| c.is_ascii_digit() || "*?=".contains(c));
    if !is_name || !is_bare_word || !gpu.selector.select(devices).is_empty() {
        return None;
    }
    let mut typos = Vec::new();
    for word in candidates(devices, text.split_whitespace().count()) {
        let edits = strsim::osa_distance(&text, &word);
        if edits == 0 {
            return None;
        }
        if is_typo(&text, &word, edits) {
            typos.push((edits, word));
        }
    }
    let (_, nearest) = typos.into_iter().min_by_key(|(edits, _)| *edits)?;
    Some(nearest)
}

fn is_typo(text: &str, meant: &str, edits: usize) -> bool {
    match text.chars().count() {
        0..=2 => false,
        // With another letter, a short word is another word: `arc` is not `arm`, nor `rtx` `gtx`.
        3 => edits == 1 && text.chars().all(|letter| meant.contains(letter)),
        4..=5 => edits == 1,
        _ => edits <= 2,
    }
}

/// The known words, and each run of so many words in a device's name.
fn candidates(devices: &[DeviceInfo], length: usize) -> Vec<String> {
    let known = [
        &words(TYPES)[..],
        &words(vendor::WORDS),
        &driver::BARE_WORDS,
        &["software", "display", "llvmpipe", "swiftshader"],
        &["geforce", "quadro", "tesla", "radeon", "iris"],
    ]
    .concat();
    let mut candidates: Vec<String> = known.into_iter().map(str::to_owned).collect();
    for device in devices {
        let name = device.name().to_lowercase();
        let words: Vec<&str> = name
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        for run in words.windows(length.max(1)).map(|run| run.join(" ")) {
            if name.contains(&run) {
                candidates.push(run);
            }
        }
    }
    candidates
}
