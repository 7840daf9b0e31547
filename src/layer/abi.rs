//! The structs of the loader's layer interface, `vk_layer.h`, which ash lacks.

use std::ffi::c_void;

use ash::vk;

pub const INTERFACE_VERSION: u32 = 2;
const LINK_INFO: u32 = 0;

#[repr(C)]
pub struct Negotiation {
    pub s_type: u32,
    pub p_next: *mut c_void,
    pub version: u32,
    pub get_instance_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
    pub get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
    pub get_physical_device_proc_addr: vk::PFN_vkVoidFunction,
}

/// `VkLayerInstanceLink` and `VkLayerDeviceLink`: the way to the next layer.
#[repr(C)]
pub struct LayerLink {
    pub next: *mut LayerLink,
    pub get_instance_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
    /// Only in a device's link; an instance's holds another function here.
    pub get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
}

/// `VkLayerDeviceCreateInfo`, and the start of `VkLayerInstanceCreateInfo`.
#[repr(C)]
pub struct LoaderNode {
    pub s_type: vk::StructureType,
    pub p_next: *const c_void,
    pub function: u32,
    pub link: *mut LayerLink,
}

const _: () = {
    const WORD: usize = size_of::<usize>();
    assert!(size_of::<Negotiation>() == 6 * WORD);
    assert!(size_of::<LayerLink>() == 3 * WORD);
    assert!(size_of::<LoaderNode>() == 4 * WORD);
};

/// The number by which the registry knows a type of struct.
pub fn stype_number(stype: vk::StructureType) -> u32 {
    stype.as_raw().cast_unsigned()
}

/// What follows a struct's header. In a feature struct, that is its booleans.
pub fn body_of(node: *const c_void) -> *const vk::Bool32 {
    node.cast::<vk::BaseInStructure<'_>>()
        .wrapping_add(1)
        .cast()
}

/// The structs of a `pNext` chain. Only their headers are read.
///
/// # Safety
/// `head` is null or a valid chain that outlives the iterator.
pub unsafe fn walk(
    head: *const c_void,
) -> impl Iterator<Item = (vk::StructureType, *const c_void)> {
    let mut next = head.cast::<vk::BaseInStructure<'_>>();
    std::iter::from_fn(move || {
        let node = next;
        // SAFETY: the caller's promise; every struct in a chain starts with this header.
        let header = unsafe { node.as_ref() }?;
        next = header.p_next;
        Some((header.s_type, node.cast()))
    })
}

/// A chain has several nodes of the loader's type. This finds the one that holds the links.
///
/// # Safety
/// `chain` is the one that the loader passed to this create call.
unsafe fn find_link_node(
    chain: *const c_void,
    node_type: vk::StructureType,
) -> Option<*mut LoaderNode> {
    // SAFETY: the caller's promise.
    for (stype, node) in unsafe { walk(chain) } {
        let node = node.cast::<LoaderNode>();
        // SAFETY: a node of this type starts as `LoaderNode` does.
        if stype == node_type && unsafe { (*node).function } == LINK_INFO {
            return Some(node.cast_mut());
        }
    }
    None
}

/// The loader's pointer to our link, which each layer advances before it calls down.
pub struct Cursor {
    slot: *mut *mut LayerLink,
    rest: *mut LayerLink,
}

impl Cursor {
    /// Takes our link out of the chain, and leaves the cursor at the next layer's.
    ///
    /// # Safety
    /// `chain` is the one that the loader passed to this create call, and outlives the results.
    pub unsafe fn advance<'a>(
        chain: *const c_void,
        node_type: vk::StructureType,
    ) -> Option<(Self, &'a LayerLink)> {
        // SAFETY: the caller's promise.
        let node = unsafe { find_link_node(chain, node_type) }?;
        // SAFETY: the node is the loader's, and it is there to be written.
        let slot = unsafe { &raw mut (*node).link };
        // SAFETY: the slot holds null, or our link, which lives as long as the chain.
        let ours = unsafe { (*slot).as_ref() }?;
        let cursor = Self {
            slot,
            rest: ours.next,
        };
        cursor.rewind();
        Some((cursor, ours))
    }

    /// Points the loader's node at the next layer's link. The lower layers advance it further, so this
    /// must be done again before a second call down.
    pub fn rewind(&self) {
        // SAFETY: the promise made to `advance`.
        unsafe { *self.slot = self.rest };
    }
}

impl LayerLink {
    /// The entry point of each layer below us, and last the loader's.
    pub fn lower_layers(&self) -> impl Iterator<Item = vk::PFN_vkGetInstanceProcAddr> {
        // SAFETY: a link comes only from `Cursor::advance`, and the loader's list ends in null.
        let links = std::iter::successors(Some(self), |link| unsafe { link.next.as_ref() });
        links.filter_map(|link| link.get_instance_proc_addr)
    }
}
