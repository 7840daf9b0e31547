//! Reads a `VkDeviceCreateInfo`, and builds a copy with our additions. The program's memory may be
//! read-only, and is never written.

use std::ffi::{CString, c_char, c_void};

use ash::vk;

use super::abi::{LoaderNode, walk};
use crate::ffi::{OwnedStruct, slice_at, text_at};
use crate::plan::{Additions, Link, Request};
use crate::registry::{BASE_FEATURES, Structure};

/// # Safety
/// `names` points to `count` C strings.
pub unsafe fn read_names(names: *const *const c_char, count: u32) -> Vec<String> {
    // SAFETY: the caller's promise.
    unsafe {
        slice_at(names, count)
            .iter()
            .filter_map(|name| text_at(*name))
            .collect()
    }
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
        let theirs = unsafe { slice_at(names, count) }.iter().copied();
        Self {
            pointers: theirs
                .chain(ours.iter().map(|name| name.as_ptr()))
                .collect(),
            _ours: ours,
        }
    }

    pub fn as_raw(&self) -> (*const *const c_char, u32) {
        let first = if self.pointers.is_empty() {
            std::ptr::null()
        } else {
            self.pointers.as_ptr()
        };
        (first, self.pointers.len() as u32)
    }
}

fn stype_number(stype: vk::StructureType) -> u32 {
    stype.as_raw().cast_unsigned()
}

/// # Safety
/// `first` points to `count` booleans, or is null.
unsafe fn read_bits(first: *const vk::Bool32, count: u16) -> Vec<bool> {
    // SAFETY: the caller's promise.
    unsafe { slice_at(first, count.into()) }
        .iter()
        .map(|bit| *bit != 0)
        .collect()
}

/// # Safety
/// `info` is valid.
pub unsafe fn read_request(info: &vk::DeviceCreateInfo<'_>) -> Request {
    let link = |(stype, node): (vk::StructureType, *const c_void)| {
        let structure = Structure::find(stype_number(stype));
        let loaders = (stype == vk::StructureType::LOADER_DEVICE_CREATE_INFO)
            .then_some(size_of::<LoaderNode>());
        // SAFETY: by the registry, a struct of this type has that many booleans after its header.
        let bits = unsafe {
            read_bits(
                node.cast::<vk::BaseInStructure<'_>>().add(1).cast(),
                structure.map_or(0, |it| it.bits),
            )
        };
        Link {
            stype: stype_number(stype),
            size: structure.map(Structure::size).or(loaders),
            bits,
        }
    };
    // SAFETY: the caller's promise.
    unsafe {
        Request {
            extensions: read_names(
                info.pp_enabled_extension_names,
                info.enabled_extension_count,
            ),
            base_features: read_bits(
                info.p_enabled_features.cast(),
                Structure::find(BASE_FEATURES).map_or(0, |it| it.bits),
            ),
            chain: walk(info.p_next).map(link).collect(),
        }
    }
}

/// A request with our additions, and the memory that it points into.
pub struct Rebuilt<'a> {
    pub info: vk::DeviceCreateInfo<'a>,
    _names: Names,
    _structs: Vec<OwnedStruct>,
}

/// New structs go in front. The program's are copied up to the last one that changes, and the last
/// copy points to the rest of the original chain. `None` if that would take a struct of unknown size.
///
/// # Safety
/// `original` is valid and outlives the result, and `request` was read from it.
pub unsafe fn rebuild<'a>(
    original: &vk::DeviceCreateInfo<'a>,
    request: &Request,
    additions: &Additions,
) -> Option<Rebuilt<'a>> {
    let changed = additions
        .bits
        .iter()
        .filter_map(|bit| request.find(bit.stype));
    let copied = changed.max().map_or(0, |last| last + 1);
    let mut structs: Vec<(u32, OwnedStruct)> = Vec::new();
    let mut tail = original.p_next;
    for link in &request.chain[..copied] {
        let size = link.size?;
        let mut copy = OwnedStruct::zeroed(link.stype, size);
        // SAFETY: `tail` is the struct that `link` describes. What it points to outlives the call.
        unsafe {
            copy.header()
                .cast::<u8>()
                .copy_from_nonoverlapping(tail.cast(), size);
            tail = (*copy.header()).p_next.cast_const().cast();
        }
        structs.push((link.stype, copy));
    }
    for bit in &additions.bits {
        if structs.iter().all(|(stype, _)| *stype != bit.stype) {
            structs.insert(
                0,
                (
                    bit.stype,
                    OwnedStruct::zeroed(bit.stype, Structure::find(bit.stype)?.size()),
                ),
            );
        }
        let (_, holder) = structs.iter_mut().find(|(stype, _)| *stype == bit.stype)?;
        *holder.body().get_mut(bit.index)? = vk::TRUE;
    }

    let mut info = *original;
    for (stype, holder) in structs.iter_mut().rev() {
        if *stype == BASE_FEATURES && request.find(BASE_FEATURES).is_none() {
            // The program does not use Features2, so ours stays out of the chain and lends its body.
            holder
                .body()
                .iter_mut()
                .zip(&request.base_features)
                .for_each(|(ours, theirs)| *ours |= u32::from(*theirs));
            info.p_enabled_features = holder.body().as_ptr().cast();
        } else {
            // SAFETY: the header is in memory that `holder` owns.
            unsafe { (*holder.header()).p_next = tail.cast_mut().cast() };
            tail = holder.header().cast_const().cast();
        }
    }
    info.p_next = tail;
    // SAFETY: the caller's promise.
    let names = unsafe {
        Names::extended(
            info.pp_enabled_extension_names,
            info.enabled_extension_count,
            &additions.extensions,
        )
    };
    (
        info.pp_enabled_extension_names,
        info.enabled_extension_count,
    ) = names.as_raw();
    Some(Rebuilt {
        info,
        _names: names,
        _structs: structs.into_iter().map(|(_, holder)| holder).collect(),
    })
}
