//! The features and extensions that the driver knows, written from the specification.

use std::ffi::c_void;

use ash::vk;

#[derive(Clone, Copy, PartialEq)]
pub enum Offer {
    Always,
    SmallTypes,
    /// Only where the fixture says `has`.
    OnRequest,
}

pub struct Struct {
    pub stype: i32,
    pub words: usize,
    /// The minor version that made it core, and the extension that gives it before that.
    pub core: u32,
    pub extension: &'static str,
    /// The aggregate that it may not be chained with.
    pub absorbed_by: i32,
}

pub const FEATURES2: i32 = 1_000_059_000;
/// A struct that no registry knows, with four words after its header.
pub const FUTURE: i32 = 1_000_999_000;
const STORAGE16: i32 = 1_000_083_000;
const STORAGE8: i32 = 1_000_177_000;
const FLOAT16_INT8: i32 = 1_000_082_000;
const TIMELINE: i32 = 1_000_207_000;
const BFLOAT16: i32 = 1_000_141_000;
const FLOAT8: i32 = 1_000_567_000;

const fn known(
    stype: i32,
    words: usize,
    core: u32,
    extension: &'static str,
    absorbed_by: i32,
) -> Struct {
    Struct {
        stype,
        words,
        core,
        extension,
        absorbed_by,
    }
}

pub const STRUCTS: [Struct; 11] = [
    known(FEATURES2, 55, 0, "", 0),
    known(49, 12, 2, "", 0),
    known(51, 47, 2, "", 0),
    known(53, 15, 3, "", 0),
    known(55, 21, 4, "", 0),
    known(STORAGE16, 4, 1, "VK_KHR_16bit_storage", 49),
    known(STORAGE8, 3, 2, "VK_KHR_8bit_storage", 51),
    known(FLOAT16_INT8, 2, 2, "VK_KHR_shader_float16_int8", 51),
    known(TIMELINE, 1, 2, "VK_KHR_timeline_semaphore", 51),
    known(BFLOAT16, 3, 99, "VK_KHR_shader_bfloat16", 0),
    known(FLOAT8, 2, 99, "VK_EXT_shader_float8", 0),
];

pub struct Feature {
    pub name: &'static str,
    pub offer: Offer,
    /// Each struct that holds it, and its index there.
    pub places: &'static [(i32, usize)],
}

const fn feature(name: &'static str, offer: Offer, places: &'static [(i32, usize)]) -> Feature {
    Feature {
        name,
        offer,
        places,
    }
}

pub const FEATURES: [Feature; 18] = [
    feature("subgroupBroadcastDynamicId", Offer::OnRequest, &[(51, 46)]),
    feature("robustBufferAccess", Offer::Always, &[(FEATURES2, 0)]),
    feature("shaderInt64", Offer::Always, &[(FEATURES2, 40)]),
    feature("shaderInt16", Offer::SmallTypes, &[(FEATURES2, 41)]),
    feature(
        "storageBuffer16BitAccess",
        Offer::SmallTypes,
        &[(STORAGE16, 0), (49, 0)],
    ),
    feature(
        "uniformAndStorageBuffer16BitAccess",
        Offer::SmallTypes,
        &[(STORAGE16, 1), (49, 1)],
    ),
    feature(
        "storagePushConstant16",
        Offer::SmallTypes,
        &[(STORAGE16, 2), (49, 2)],
    ),
    feature(
        "storageInputOutput16",
        Offer::SmallTypes,
        &[(STORAGE16, 3), (49, 3)],
    ),
    feature(
        "storageBuffer8BitAccess",
        Offer::SmallTypes,
        &[(STORAGE8, 0), (51, 2)],
    ),
    feature(
        "uniformAndStorageBuffer8BitAccess",
        Offer::SmallTypes,
        &[(STORAGE8, 1), (51, 3)],
    ),
    feature(
        "storagePushConstant8",
        Offer::SmallTypes,
        &[(STORAGE8, 2), (51, 4)],
    ),
    feature(
        "shaderFloat16",
        Offer::SmallTypes,
        &[(FLOAT16_INT8, 0), (51, 7)],
    ),
    feature(
        "shaderInt8",
        Offer::SmallTypes,
        &[(FLOAT16_INT8, 1), (51, 8)],
    ),
    feature(
        "timelineSemaphore",
        Offer::Always,
        &[(TIMELINE, 0), (51, 37)],
    ),
    feature("synchronization2", Offer::Always, &[(53, 9)]),
    feature("pushDescriptor", Offer::Always, &[(55, 20)]),
    feature("shaderBFloat16Type", Offer::OnRequest, &[(BFLOAT16, 0)]),
    feature("shaderFloat8", Offer::OnRequest, &[(FLOAT8, 0)]),
];

pub const BASIC_EXTENSIONS: [&str; 7] = [
    "VK_KHR_16bit_storage",
    "VK_KHR_8bit_storage",
    "VK_KHR_shader_float16_int8",
    "VK_KHR_storage_buffer_storage_class",
    "VK_KHR_timeline_semaphore",
    "VK_KHR_driver_properties",
    "VK_KHR_push_descriptor",
];

pub fn name_at(stype: i32, index: usize) -> Option<&'static str> {
    FEATURES
        .iter()
        .find(|row| row.places.contains(&(stype, index)))
        .map(|row| row.name)
}

/// Each struct of a chain: its type, its address, and the address of what follows its header.
pub unsafe fn chain(head: *const c_void) -> Vec<(i32, *mut c_void, *mut u32)> {
    let non_null = |node: *mut vk::BaseOutStructure<'static>| (!node.is_null()).then_some(node);
    let nodes = std::iter::successors(non_null(head.cast_mut().cast()), |node| {
        non_null((**node).p_next)
    });
    nodes
        .map(|node| ((*node).s_type.as_raw(), node.cast(), node.add(1).cast()))
        .collect()
}
