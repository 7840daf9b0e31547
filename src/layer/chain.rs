//! Reads a `VkDeviceCreateInfo`, and builds a copy with our additions.
//!
//! The program's memory may be read-only, and is never written. To change a struct of its `pNext`
//! chain we copy it, and so must copy each struct that leads to it. What comes after is shared.
//!
//! Say that we add shaderInt8, for which the program has chained Vulkan12, and shaderFloat8, for which
//! it has no struct. A star marks memory of ours:
//!
//! ```text
//! the program's:  info  ->                  loader  -> Vulkan12  -> unknown
//! what goes down: info* -> ShaderFloat8* -> loader* -> Vulkan12* -> unknown
//! ```
//!
//! If `unknown` came before Vulkan12 it could not be copied, as we do not know its size. The plan then
//! leaves shaderInt8 off.

use std::ffi::{CString, c_char, c_void};

use ash::vk;

use super::abi::{LoaderNode, body_of, stype_number, walk};
use crate::core::plan::{Additions, ChainNode, Request};
use crate::core::registry::{BASE_FEATURES, Bit, Structure};
use crate::system::ffi::{OwnedStruct, slice_at, text_at};

/// # Safety
/// `names` points to `count` C strings.
pub unsafe fn read_names(names: *const *const c_char, count: u32) -> Vec<String> {
    // SAFETY: the caller's promise.
    let names = unsafe { slice_at(names, count) };
    // SAFETY: the caller's promise.
    let read = |name: &*const c_char| unsafe { text_at(*name) };
    names.iter().filter_map(read).collect()
}

/// The program's list of extension names, followed by ours.
pub struct Names {
    pointers: Vec<*const c_char>,
    _ours: Vec<CString>,
}

impl Names {
    /// # Safety
    /// `names` points to `count` pointers.
    pub unsafe fn extended(names: *const *const c_char, count: u32, added: &[&str]) -> Self {
        let ours: Vec<CString> = added
            .iter()
            .filter_map(|name| CString::new(*name).ok())
            .collect();
        // SAFETY: the caller's promise.
        let mut pointers = unsafe { slice_at(names, count) }.to_vec();
        pointers.extend(ours.iter().map(|name| name.as_ptr()));
        Self {
            pointers,
            _ours: ours,
        }
    }

    /// Null if there are none.
    pub fn as_ptr(&self) -> *const *const c_char {
        if self.pointers.is_empty() {
            return std::ptr::null();
        }
        self.pointers.as_ptr()
    }

    pub fn count(&self) -> u32 {
        self.pointers.len() as u32
    }
}

/// The booleans of a feature struct. A struct of any other type has none.
///
/// # Safety
/// `body` is null, or follows the header of a struct of this type.
unsafe fn read_bits(stype: u32, body: *const vk::Bool32) -> Vec<bool> {
    let Some(structure) = Structure::find(stype) else {
        return Vec::new();
    };
    // SAFETY: by the registry, a struct of this type has that many booleans.
    let bits = unsafe { slice_at(body, structure.bits.into()) };
    bits.iter().map(|bit| *bit != 0).collect()
}

fn size_of_struct(stype: vk::StructureType) -> Option<usize> {
    // The registry does not describe the loader's nodes.
    if stype == vk::StructureType::LOADER_DEVICE_CREATE_INFO {
        return Some(size_of::<LoaderNode>());
    }
    Structure::find(stype_number(stype)).map(Structure::size)
}

/// # Safety
/// `info` is valid.
pub unsafe fn read_request(info: &vk::DeviceCreateInfo<'_>) -> Request {
    let mut chain = Vec::new();
    // SAFETY: the caller's promise.
    for (stype, node) in unsafe { walk(info.p_next) } {
        chain.push(ChainNode {
            stype: stype_number(stype),
            size: size_of_struct(stype),
            // SAFETY: `walk` read the type from this node.
            bits: unsafe { read_bits(stype_number(stype), body_of(node)) },
        });
    }
    // SAFETY: the caller's promise.
    let extensions = unsafe {
        read_names(
            info.pp_enabled_extension_names,
            info.enabled_extension_count,
        )
    };
    // SAFETY: `VkPhysicalDeviceFeatures` is the body of the struct of this type.
    let base_features = unsafe { read_bits(BASE_FEATURES, info.p_enabled_features.cast()) };
    Request {
        extensions,
        base_features,
        chain,
    }
}

/// The start of the new chain, in memory of ours, and the rest of the program's chain.
struct Front {
    /// In the order of the chain, each with its type.
    structs: Vec<(u32, OwnedStruct)>,
    rest: *const c_void,
}

impl Front {
    /// Copies the first structs of a chain. `None` if the size of one is unknown.
    ///
    /// # Safety
    /// `links` describes the first structs of the valid chain at `head`.
    unsafe fn copy(head: *const c_void, links: &[ChainNode]) -> Option<Self> {
        let mut structs = Vec::new();
        let mut rest = head;
        for link in links {
            let size = link.size?;
            let mut copy = OwnedStruct::zeroed(link.stype, size);
            // SAFETY: `rest` is the struct that `link` describes, and the copy has its size.
            unsafe {
                copy.header()
                    .cast::<u8>()
                    .copy_from_nonoverlapping(rest.cast(), size)
            };
            // SAFETY: the header is in memory that `copy` owns.
            rest = unsafe { (*copy.header()).p_next }.cast_const().cast();
            structs.push((link.stype, copy));
        }
        Some(Self { structs, rest })
    }

    fn position(&self, stype: u32) -> Option<usize> {
        self.structs.iter().position(|(known, _)| *known == stype)
    }

    /// Sets a bit in its struct, which is put in front if it is not there yet. `None` if the registry
    /// has no such bit.
    fn set(&mut self, bit: Bit) -> Option<()> {
        if self.position(bit.stype).is_none() {
            let size = Structure::find(bit.stype)?.size();
            let new = OwnedStruct::zeroed(bit.stype, size);
            self.structs.insert(0, (bit.stype, new));
        }
        let place = self.position(bit.stype)?;
        let (_, holder) = &mut self.structs[place];
        *holder.body().get_mut(bit.index)? = vk::TRUE;
        Some(())
    }

    fn remove(&mut self, stype: u32) -> Option<OwnedStruct> {
        let place = self.position(stype)?;
        let (_, removed) = self.structs.remove(place);
        Some(removed)
    }

    /// Points each struct at the next, and the last at the rest. Returns the head of the chain.
    fn link_up(&mut self) -> *const c_void {
        let mut head = self.rest;
        for (_, holder) in self.structs.iter_mut().rev() {
            // SAFETY: the header is in memory that `holder` owns.
            unsafe { (*holder.header()).p_next = head.cast_mut().cast() };
            head = holder.header().cast_const().cast();
        }
        head
    }
}

/// A request with our additions, and the memory that it points into.
pub struct Rebuilt<'a> {
    pub info: vk::DeviceCreateInfo<'a>,
    _names: Names,
    _front: Front,
    _base_features: Option<OwnedStruct>,
}

/// How many of the program's structs must be copied: all up to the last one that changes.
fn count_to_copy(request: &Request, additions: &Additions) -> usize {
    let changed = additions
        .bits
        .iter()
        .filter_map(|bit| request.find(bit.stype));
    changed.max().map_or(0, |last| last + 1)
}

/// A program that chains no Features2 gives its base features in `pEnabledFeatures`, and Vulkan
/// forbids both at once. So ours leave the chain, and take in the program's.
fn unchain_base_features(front: &mut Front, request: &Request) -> Option<OwnedStruct> {
    if request.find(BASE_FEATURES).is_some() {
        return None;
    }
    let mut features = front.remove(BASE_FEATURES)?;
    for (ours, theirs) in features.body().iter_mut().zip(&request.base_features) {
        *ours |= u32::from(*theirs);
    }
    Some(features)
}

/// `None` if it would take a copy of a struct of unknown size.
///
/// # Safety
/// `original` is valid and outlives the result, and `request` was read from it.
pub unsafe fn rebuild<'a>(
    original: &vk::DeviceCreateInfo<'a>,
    request: &Request,
    additions: &Additions,
) -> Option<Rebuilt<'a>> {
    let to_copy = &request.chain[..count_to_copy(request, additions)];
    // SAFETY: the caller's promise.
    let mut front = unsafe { Front::copy(original.p_next, to_copy) }?;
    for bit in &additions.bits {
        front.set(*bit)?;
    }
    let mut base_features = unchain_base_features(&mut front, request);
    // SAFETY: the caller's promise.
    let names = unsafe {
        Names::extended(
            original.pp_enabled_extension_names,
            original.enabled_extension_count,
            &additions.extensions,
        )
    };

    let mut info = *original;
    info.p_next = front.link_up();
    info.pp_enabled_extension_names = names.as_ptr();
    info.enabled_extension_count = names.count();
    if let Some(features) = &mut base_features {
        info.p_enabled_features = features.body().as_ptr().cast();
    }
    Some(Rebuilt {
        info,
        _names: names,
        _front: front,
        _base_features: base_features,
    })
}
