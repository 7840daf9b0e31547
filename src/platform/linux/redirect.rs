//! Makes the Vulkan loader, and nothing else in the process, read another VK_LOADER_DRIVERS_DISABLE.
//!
//! Changing the environment would race with other threads and reach the program's children. So this
//! points the loader's imports of `getenv` and `secure_getenv` at two functions here, which call libc
//! and differ only for that one name. Nothing is ever put back: this library is never unloaded.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use elf::abi;
use elf::dynamic::DynamicTable;
use elf::endian::NativeEndian;
use elf::file::Class;
use elf::relocation::{RelIterator, RelaIterator};
use elf::symbol::SymbolTable;

use super::process::{Object, find_object};
use crate::platform::environment::Readings;

pub const CAN_SKIP_DRIVERS: bool = true;

const VARIABLE: &CStr = c"VK_LOADER_DRIVERS_DISABLE";
const CLASS: Class = if usize::BITS == 64 {
    Class::ELF64
} else {
    Class::ELF32
};
/// The relocations that fill a slot with a function's address: GLOB_DAT and JUMP_SLOT.
const SLOT_TYPES: &[u32] = if cfg!(any(target_arch = "x86_64", target_arch = "x86")) {
    &[abi::R_X86_64_GLOB_DAT, abi::R_X86_64_JUMP_SLOT]
} else if cfg!(target_arch = "aarch64") {
    &[abi::R_AARCH64_GLOB_DAT, abi::R_AARCH64_JUMP_SLOT]
} else {
    &[]
};

type Getenv = unsafe extern "C" fn(*const c_char) -> *mut c_char;

struct Filter {
    text: CString,
    /// If the program changes one of these variables, the filter may be wrong, and is dropped.
    readings: &'static Readings,
}

static FILTER: OnceLock<Filter> = OnceLock::new();

unsafe extern "C" {
    fn secure_getenv(name: *const c_char) -> *mut c_char;
}

/// # Safety
/// As for `getenv`.
unsafe extern "C" fn stand_in<const IS_SECURE: bool>(name: *const c_char) -> *mut c_char {
    // SAFETY: the caller's promise. Like libc's answer, ours is not written to, and it is never freed.
    unsafe {
        match FILTER
            .get()
            .filter(|it| CStr::from_ptr(name) == VARIABLE && it.readings.still_hold())
        {
            Some(filter) => filter.text.as_ptr().cast_mut(),
            None if IS_SECURE => secure_getenv(name),
            None => libc::getenv(name),
        }
    }
}

const IMPORTS: [(&CStr, Getenv); 3] = [
    (c"getenv", stand_in::<false>),
    (c"secure_getenv", stand_in::<true>),
    (c"__secure_getenv", stand_in::<true>),
];

struct Slot {
    address: usize,
    function: Getenv,
    is_protected: bool,
}

impl Object<'_> {
    fn segments(&self, kind: u32, flags: u32) -> impl Iterator<Item = Range<usize>> {
        let headers = self
            .headers
            .iter()
            .filter(move |it| it.p_type == kind && it.p_flags & flags == flags);
        headers.map(|it| {
            self.addresses.start + it.p_vaddr as usize
                ..self.addresses.start + (it.p_vaddr + it.p_memsz) as usize
        })
    }

    /// `length` bytes from an address, or all that its segment has left; `None` if they are not all readable.
    fn bytes(&self, address: usize, length: Option<usize>) -> Option<&[u8]> {
        let room = self
            .segments(abi::PT_LOAD, abi::PF_R)
            .find(|segment| segment.contains(&address))?
            .end
            - address;
        let length = Some(length.unwrap_or(room)).filter(|length| *length <= room)?;
        // SAFETY: the bytes lie in a readable segment of an object that is loaded. Only its tables are read,
        // and they no longer change.
        Some(unsafe { std::slice::from_raw_parts(address as *const u8, length) })
    }

    fn slots(&self) -> Option<Vec<Slot>> {
        let (base, section) = (
            self.addresses.start,
            self.segments(abi::PT_DYNAMIC, 0).next()?,
        );
        let dynamic = DynamicTable::new(
            NativeEndian,
            CLASS,
            self.bytes(section.start, Some(section.len()))?,
        );
        let entries = || {
            dynamic
                .iter()
                .take_while(|entry| entry.d_tag != abi::DT_NULL)
        };
        let number = |tag: i64| {
            entries()
                .find(|entry| entry.d_tag == tag)
                .map(|entry| entry.d_val() as usize)
        };
        // glibc has added the base to these addresses, and other C libraries have not.
        let table = |tag, length| {
            number(tag).and_then(|at| self.bytes(if at < base { base + at } else { at }, length))
        };
        let (symbols, names) = (
            SymbolTable::new(NativeEndian, CLASS, table(abi::DT_SYMTAB, None)?),
            table(abi::DT_STRTAB, number(abi::DT_STRSZ))?,
        );

        let plt_has_addends = number(abi::DT_PLTREL) == Some(abi::DT_RELA as usize);
        let mut relocations: Vec<(u64, u32, u32)> = Vec::new();
        for (start, size, has_addends) in [
            (abi::DT_JMPREL, abi::DT_PLTRELSZ, plt_has_addends),
            (abi::DT_RELA, abi::DT_RELASZ, true),
            (abi::DT_REL, abi::DT_RELSZ, false),
        ] {
            let bytes = number(size)
                .and_then(|size| table(start, Some(size)))
                .unwrap_or_default();
            match has_addends {
                true => relocations.extend(
                    RelaIterator::new(NativeEndian, CLASS, bytes)
                        .map(|it| (it.r_offset, it.r_sym, it.r_type)),
                ),
                false => relocations.extend(
                    RelIterator::new(NativeEndian, CLASS, bytes)
                        .map(|it| (it.r_offset, it.r_sym, it.r_type)),
                ),
            }
        }
        let slot = |(offset, symbol, _): (u64, u32, u32)| {
            let symbol = symbols
                .get(symbol as usize)
                .ok()
                .filter(|symbol| symbol.is_undefined())?;
            let name = CStr::from_bytes_until_nul(names.get(symbol.st_name as usize..)?).ok()?;
            let (_, function) = IMPORTS.into_iter().find(|(import, _)| *import == name)?;
            let address = base
                .checked_add(offset as usize)
                .filter(|at| at.is_multiple_of(align_of::<usize>()))?;
            self.segments(abi::PT_LOAD, abi::PF_W)
                .find(|segment| segment.contains(&address))?;
            // The dynamic linker protects the whole pages from the one that RELRO starts in.
            let is_protected = self
                .segments(abi::PT_GNU_RELRO, 0)
                .any(|it| (page_of(it.start)..page_of(it.end)).contains(&address));
            Some(Slot {
                address,
                function,
                is_protected,
            })
        };
        Some(
            relocations
                .into_iter()
                .filter(|(.., kind)| SLOT_TYPES.contains(kind))
                .filter_map(slot)
                .collect(),
        )
    }
}

fn page_size() -> usize {
    // SAFETY: getauxval only reads the auxiliary vector.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}

fn page_of(address: usize) -> usize {
    address & !(page_size() - 1)
}

/// # Safety
/// The slot's library is loaded, and nobody else changes the protection of its page meanwhile.
unsafe fn fill(
    Slot {
        address,
        function,
        is_protected,
    }: &Slot,
) -> bool {
    // SAFETY: the caller's promise. The slot is an aligned word that holds a function of the same type, and
    // one store changes it, so a thread that calls through it meanwhile gets one function or the other.
    unsafe {
        let protect = |access| {
            !is_protected
                || libc::mprotect(page_of(*address) as *mut c_void, page_size(), access) == 0
        };
        if (*address as *const usize).read_volatile() == *function as usize {
            return true;
        }
        protect(libc::PROT_READ | libc::PROT_WRITE) && {
            AtomicUsize::from_ptr(*address as *mut usize)
                .store(*function as usize, Ordering::Release);
            protect(libc::PROT_READ)
        }
    }
}

/// The first `filter` holds while its `readings` do. Call this at every query, since a program may
/// unload the loader and load it again. The error says why the loader was left alone.
///
/// # Safety
/// `in_loader` is the address of a function of the loader, which stays loaded during the call.
pub unsafe fn give_loader_filter(
    in_loader: usize,
    filter: &str,
    readings: &'static Readings,
) -> Result<(), &'static str> {
    let text = CString::new(filter).map_err(|_| "a driver's name has a null in it")?;
    FILTER.get_or_init(|| Filter { text, readings });
    let mut outcome = Err("the Vulkan loader is not a library of its own");
    find_object(&mut |object| {
        let is_it = object
            .segments(abi::PT_LOAD, abi::PF_X)
            .any(|code| code.contains(&in_loader));
        // Linked into a program or another library, it would share its imports with that.
        if is_it
            && object
                .path
                .rsplit(|byte| *byte == b'/')
                .next()
                .is_some_and(|name| name.starts_with(b"libvulkan"))
        {
            outcome = match object.slots().filter(|slots| !slots.is_empty()) {
                None => Err("the Vulkan loader does not import getenv"),
                // SAFETY: the caller's promise. The dynamic linker's lock keeps out other threads, and other
                // copies of this library too.
                Some(slots) if slots.iter().all(|slot| unsafe { fill(slot) }) => Ok(()),
                Some(_) => Err("the Vulkan loader's imports cannot be changed"),
            };
        }
        is_it
    });
    outcome
}
