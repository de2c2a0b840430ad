//! What the layer gives as a shader object's binary.
//!
//! The driver's binary of an instrumented shader would crash a later run without the layer, and
//! its binary of a plain one cannot be checked. So the layer's binary holds the original SPIR-V,
//! which no driver accepts as a binary.

use std::ffi::CString;

use ash::vk;

use super::stage::Specialization;
use crate::state::Code;

const MAGIC: &[u8; 16] = b"spv-instrument 1";

/// Changes an identifier by which applications tell whether saved binaries still fit.
pub fn mark_incompatible(identifier: &mut [u8]) {
    identifier
        .iter_mut()
        .zip(MAGIC)
        .for_each(|(byte, mask)| *byte ^= mask);
}

/// All that a shader object is compiled from.
pub struct ShaderSource {
    pub code: Code,
    pub entry: CString,
    pub specialization: Specialization,
}

impl ShaderSource {
    /// The magic text, then four parts that each follow their length.
    pub fn to_binary(&self) -> Vec<u8> {
        let entries = self.specialization.entries.iter();
        let entries: Vec<_> = entries
            .map(|entry| [entry.constant_id, entry.offset, entry.size as u32])
            .collect();
        let parts: [&[u8]; 4] = [
            bytemuck::cast_slice(&self.code.words),
            self.entry.as_bytes(),
            bytemuck::cast_slice(&entries),
            &self.specialization.data,
        ];
        let mut binary = MAGIC.to_vec();
        for part in parts {
            binary.extend((part.len() as u32).to_le_bytes());
            binary.extend(part);
        }
        binary
    }

    /// Gives `None` for a driver's binary.
    pub fn from_binary(binary: &[u8]) -> Option<Self> {
        let mut rest = binary.strip_prefix(MAGIC)?;
        let mut part = || {
            let (length, tail) = rest.split_first_chunk()?;
            let (part, tail) = tail.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            rest = tail;
            Some(part)
        };
        let (code, entry, entries, data) = (part()?, part()?, part()?, part()?);
        let entries = entries.chunks_exact(12).map(|bytes| {
            let [constant_id, offset, size]: [u32; 3] = bytemuck::pod_read_unaligned(bytes);
            vk::SpecializationMapEntry {
                constant_id,
                offset,
                size: size as usize,
            }
        });
        Some(Self {
            code: Code::of_bytes(code),
            entry: CString::new(entry).ok()?,
            specialization: Specialization {
                entries: entries.collect(),
                data: data.to_vec(),
            },
        })
    }
}
