//! The record as bytes: a header, and then the contents.
//!
//! The layer writes while `ps` may be reading, so the header has a checksum. The reader trusts nothing,
//! since any program can make a file that looks like a record.

use std::fmt;
use std::hash::Hasher;

use super::Record;

/// The name of the memfd.
pub const NAME: &str = "vkpick-record";
/// Only the pages that are written take memory.
pub const CAPACITY: usize = 256 * 1024;

const MAGIC: [u8; 8] = *b"vkpickR\n";
/// Raise it with any change to the types of the contents.
const VERSION: u32 = 2;
const HEADER_LENGTH: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordError {
    /// It may only be in the middle of a write.
    Damaged,
    OtherVersion,
}

impl fmt::Display for RecordError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Damaged => "its record is damaged",
            Self::OtherVersion => {
                "its record is from another release of vkpick, whose command can read it"
            }
        })
    }
}

fn checksum(body: &[u8]) -> [u8; 8] {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(body);
    hasher.finish().to_le_bytes()
}

pub fn with_header(body: &[u8]) -> Vec<u8> {
    let length = (body.len() as u32).to_le_bytes();
    [
        &MAGIC[..],
        &VERSION.to_le_bytes(),
        &length,
        &checksum(body),
        body,
    ]
    .concat()
}

/// It forgets instances until the rest fit.
pub fn encode(contents: &mut Record) -> Vec<u8> {
    loop {
        let body = postcard::to_allocvec(contents).unwrap_or_default();
        if HEADER_LENGTH + body.len() <= CAPACITY {
            return with_header(&body);
        }
        contents.forget_one();
    }
}

pub fn decode(bytes: &[u8]) -> Result<Record, RecordError> {
    let rest = bytes.strip_prefix(&MAGIC).ok_or(RecordError::Damaged)?;
    let (version, rest) = rest.split_first_chunk().ok_or(RecordError::Damaged)?;
    if u32::from_le_bytes(*version) != VERSION {
        return Err(RecordError::OtherVersion);
    }
    let (length, rest) = rest.split_first_chunk().ok_or(RecordError::Damaged)?;
    let (sum, rest) = rest.split_first_chunk().ok_or(RecordError::Damaged)?;
    let body = rest
        .get(..u32::from_le_bytes(*length) as usize)
        .ok_or(RecordError::Damaged)?;
    if checksum(body) != *sum {
        return Err(RecordError::Damaged);
    }
    let contents: Record = postcard::from_bytes(body).map_err(|_| RecordError::Damaged)?;
    // What the layer would never write is not worth the time that it takes to show.
    if !contents.is_plausible() {
        return Err(RecordError::Damaged);
    }
    Ok(contents)
}
