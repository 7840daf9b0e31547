//! Finds the slots through which a loaded library calls the functions of other libraries.
//!
//! The library's dynamic section points to tables of relocations, symbols and names. A relocation
//! says, for example, "at offset 0x7f10 goes the address of symbol 12", and symbol 12 is undefined
//! and has the name `getenv`. So the word at the library's base plus 0x7f10 is its slot for `getenv`.

use std::ffi::CStr;

use elf::abi;
use elf::dynamic::DynamicTable;
use elf::endian::NativeEndian;
use elf::file::Class;
use elf::relocation::{Rel, RelIterator, RelaIterator};
use elf::symbol::SymbolTable;

use super::objects::Object;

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

pub(super) struct Import<'a> {
    pub name: &'a CStr,
    /// The address of an aligned word in a writable segment.
    pub slot: usize,
}

/// `None` if the object's tables cannot be read.
pub(super) fn imports_of<'a>(object: &'a Object<'a>) -> Option<Vec<Import<'a>>> {
    let dynamic = DynamicSection::of(object)?;
    let symbols = SymbolTable::new(NativeEndian, CLASS, dynamic.table(abi::DT_SYMTAB)?);
    let names = dynamic.sized_table(abi::DT_STRTAB, abi::DT_STRSZ)?;
    let mut imports = Vec::new();
    for relocation in dynamic.relocations() {
        if SLOT_TYPES.contains(&relocation.r_type)
            && let Some(name) = imported_name(&symbols, names, relocation.r_sym)
            && let Some(slot) = slot_at(object, relocation.r_offset)
        {
            imports.push(Import { name, slot });
        }
    }
    Some(imports)
}

/// `None` for a symbol that the object defines itself.
fn imported_name<'a>(
    symbols: &SymbolTable<'_, NativeEndian>,
    names: &'a [u8],
    index: u32,
) -> Option<&'a CStr> {
    let symbol = symbols.get(index as usize).ok()?;
    if !symbol.is_undefined() {
        return None;
    }
    CStr::from_bytes_until_nul(names.get(symbol.st_name as usize..)?).ok()
}

fn slot_at(object: &Object<'_>, offset: u64) -> Option<usize> {
    let address = object.base.checked_add(offset as usize)?;
    let is_aligned = address.is_multiple_of(align_of::<usize>());
    let is_writable = object.segment_at(address, abi::PF_W).is_some();
    (is_aligned && is_writable).then_some(address)
}

/// `length` bytes from an address, or all that its segment has left; `None` if they are not all readable.
fn bytes_from<'a>(object: &Object<'a>, address: usize, length: Option<usize>) -> Option<&'a [u8]> {
    let room = object.segment_at(address, abi::PF_R)?.end - address;
    let length = length.unwrap_or(room);
    if length > room {
        return None;
    }
    // SAFETY: the bytes lie in a readable segment of an object that is loaded. Only its tables are read,
    // and they no longer change.
    Some(unsafe { std::slice::from_raw_parts(address as *const u8, length) })
}

struct DynamicSection<'a> {
    object: &'a Object<'a>,
    entries: DynamicTable<'a, NativeEndian>,
}

impl<'a> DynamicSection<'a> {
    fn of(object: &'a Object<'a>) -> Option<Self> {
        let section = object.segments(abi::PT_DYNAMIC, 0).next()?;
        let bytes = bytes_from(object, section.start, Some(section.len()))?;
        let entries = DynamicTable::new(NativeEndian, CLASS, bytes);
        Some(Self { object, entries })
    }

    fn number(&self, tag: i64) -> Option<usize> {
        let mut entries = self
            .entries
            .iter()
            .take_while(|entry| entry.d_tag != abi::DT_NULL);
        let entry = entries.find(|entry| entry.d_tag == tag)?;
        Some(entry.d_val() as usize)
    }

    fn address(&self, tag: i64) -> Option<usize> {
        let address = self.number(tag)?;
        // glibc has added the base already, and other C libraries have not.
        if address < self.object.base {
            return self.object.base.checked_add(address);
        }
        Some(address)
    }

    /// A table whose size is not recorded, with the rest of its segment.
    fn table(&self, tag: i64) -> Option<&'a [u8]> {
        bytes_from(self.object, self.address(tag)?, None)
    }

    fn sized_table(&self, tag: i64, size_tag: i64) -> Option<&'a [u8]> {
        let size = self.number(size_tag)?;
        bytes_from(self.object, self.address(tag)?, Some(size))
    }

    /// Those of all three tables, without their addends.
    fn relocations(&self) -> Vec<Rel> {
        let plt_has_addends = self.number(abi::DT_PLTREL) == Some(abi::DT_RELA as usize);
        let tables = [
            (abi::DT_JMPREL, abi::DT_PLTRELSZ, plt_has_addends),
            (abi::DT_RELA, abi::DT_RELASZ, true),
            (abi::DT_REL, abi::DT_RELSZ, false),
        ];
        let mut relocations = Vec::new();
        for (tag, size_tag, has_addends) in tables {
            let bytes = self.sized_table(tag, size_tag).unwrap_or_default();
            if has_addends {
                for entry in RelaIterator::new(NativeEndian, CLASS, bytes) {
                    relocations.push(Rel {
                        r_offset: entry.r_offset,
                        r_sym: entry.r_sym,
                        r_type: entry.r_type,
                    });
                }
            } else {
                relocations.extend(RelIterator::new(NativeEndian, CLASS, bytes));
            }
        }
        relocations
    }
}
