//! The generated table against the headers and the registry that it came from.

use std::fmt::Write as _;
use std::process::Command;

use vkpick::core::device::names::driver;
use vkpick::core::registry::rules::{
    CONFLICTS, GROUPS, LOADER_EXTENSIONS, NEEDS_ONE_OF, PREREQUISITES, ROBUSTNESS_CONFLICT, TIES,
};
use vkpick::core::registry::{BASE_FEATURES, EXTENSIONS, Extension, FEATURES, Feature, STRUCTURES};

use crate::needs::{CHECKOUT, has, rig, succeed};

const TABLE: &str = include_str!("../../src/core/registry/table.rs");
const PRELUDE: &str = "#define VK_ENABLE_BETA_EXTENSIONS
#include <vulkan/vulkan.h>
#include <vulkan/vulkan_android.h>
#include <vulkan/vulkan_screen.h>
";
const REGISTRY: &str = "new-stack/share/vulkan/registry/vk.xml";

fn struct_name(stype: u32) -> &'static str {
    let row = TABLE
        .lines()
        .find(|line| line.contains(&format!("structure({stype},")))
        .unwrap();
    row.split_once("// ").unwrap().1.split(' ').next().unwrap()
}

#[test]
fn sizes_and_offsets_agree_with_the_c_compiler() {
    let include = rig("new-stack/include");
    if !has(&include) {
        return;
    }
    let mut source = String::from(PRELUDE);
    for row in &STRUCTURES {
        let (name, size32, size64) = (struct_name(row.stype), row.size32, row.size64);
        writeln!(
            source,
            "_Static_assert(sizeof({name}) == (sizeof(void *) == 8 ? {size64} : {size32}), \"{name}\");"
        )
        .unwrap();
    }
    for (row, bit) in FEATURES
        .iter()
        .flat_map(|row| row.bits().map(move |bit| (row, bit)))
    {
        let member = format!(
            "{}{}",
            if bit.stype == BASE_FEATURES {
                "features."
            } else {
                ""
            },
            row.name()
        );
        let (name, offset) = (struct_name(bit.stype), 4 * bit.index);
        writeln!(source, "_Static_assert(offsetof({name}, {member}) == sizeof(VkBaseInStructure) + {offset}, \"{member}\");").unwrap();
    }
    let file = tempfile::NamedTempFile::with_suffix(".c").unwrap();
    std::fs::write(&file, source).unwrap();
    let bitnesses: &[&[&str]] = if cfg!(target_arch = "x86_64") {
        &[&["-m64"], &["-m32"]]
    } else {
        &[&[]]
    };
    for flags in bitnesses {
        succeed(
            Command::new("cc")
                .args(*flags)
                .args(["-fsyntax-only", "-ffreestanding", "-I"])
                .arg(&include)
                .arg(file.path()),
        );
    }
}

#[test]
fn the_table_is_what_the_generator_prints() {
    if has(rig(REGISTRY)) {
        let printed = succeed(
            Command::new("python3")
                .arg(format!("{CHECKOUT}/scripts/generate-registry.py"))
                .arg(rig(REGISTRY)),
        );
        assert!(printed == TABLE, "run scripts/generate-registry.py again");
    }
}

#[test]
fn every_driver_in_the_registry_has_a_word() {
    if has(rig(REGISTRY)) {
        let registry = std::fs::read_to_string(rig(REGISTRY)).unwrap();
        let count = registry
            .lines()
            .filter(|line| line.contains("<enum value=") && line.contains("name=\"VK_DRIVER_ID_"))
            .count();
        assert!(
            count > 20
                && (1..=count as u32).all(|id| driver::WORDS.iter().any(|(_, known)| *known == id))
        );
    }
}

#[test]
fn every_name_is_found_in_any_case() {
    assert!(
        FEATURES
            .iter()
            .all(|row| Feature::named(&row.name().to_uppercase()).contains(row))
    );
    assert!(EXTENSIONS.iter().all(|row| {
        Extension::named(&row.name().to_lowercase()).is_some_and(|found| found.name() == row.name())
    }));
}

#[test]
fn the_rules_spell_their_names_as_the_registry_does() {
    let pairs = TIES
        .iter()
        .chain(PREREQUISITES)
        .flat_map(|(left, right)| [left, right]);
    let sides = CONFLICTS
        .iter()
        .chain([&ROBUSTNESS_CONFLICT])
        .flat_map(|(left, right)| left.iter().chain(*right));
    for name in pairs
        .chain(sides)
        .chain(GROUPS.iter().flat_map(|(_, names)| *names))
        .chain(
            NEEDS_ONE_OF
                .iter()
                .flat_map(|(name, choices)| choices.iter().chain([name])),
        )
        .chain(LOADER_EXTENSIONS)
    {
        assert!(
            FEATURES.iter().any(|row| row.name() == *name)
                || EXTENSIONS.iter().any(|row| row.name() == *name),
            "{name}"
        );
    }
}
