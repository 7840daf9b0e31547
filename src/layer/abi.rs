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
pub struct Link {
    pub next: *mut Link,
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
    pub link: *mut Link,
}

const _: () = {
    const WORD: usize = size_of::<usize>();
    assert!(size_of::<Negotiation>() == 6 * WORD);
    assert!(size_of::<Link>() == 3 * WORD);
    assert!(size_of::<LoaderNode>() == 4 * WORD);
};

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

/// The loader's pointer to our link, which each layer advances before it calls down.
pub struct Cursor {
    slot: *mut *mut Link,
    rest: *mut Link,
}

impl Cursor {
    /// Takes our link out of the chain, and leaves the cursor at the next layer's.
    ///
    /// # Safety
    /// `chain` is the one that the loader passed to this create call, and outlives the results.
    pub unsafe fn advance<'a>(
        chain: *const c_void,
        node_type: vk::StructureType,
    ) -> Option<(Self, &'a Link)> {
        // SAFETY: nodes of this type are the loader's, writable, and start as `LoaderNode` does.
        unsafe {
            let mut nodes = walk(chain)
                .filter(|(stype, _)| *stype == node_type)
                .map(|(_, node)| node.cast::<LoaderNode>().cast_mut());
            let slot = &raw mut (*nodes.find(|node| (**node).function == LINK_INFO)?).link;
            let link = (*slot).as_ref()?;
            *slot = link.next;
            Some((
                Self {
                    slot,
                    rest: link.next,
                },
                link,
            ))
        }
    }

    /// Undoes what the lower layers consumed, so that the call down can be made again.
    pub fn rewind(&self) {
        // SAFETY: the promise made to `advance`.
        unsafe { *self.slot = self.rest };
    }
}

impl Link {
    /// The entry point of each layer below us, and last the loader's.
    pub fn lower_layers(&self) -> impl Iterator<Item = vk::PFN_vkGetInstanceProcAddr> {
        // SAFETY: a link comes only from `Cursor::advance`, and the loader's list ends in null.
        let links = std::iter::successors(Some(self), |link| unsafe { link.next.as_ref() });
        links.filter_map(|link| link.get_instance_proc_addr)
    }
}
