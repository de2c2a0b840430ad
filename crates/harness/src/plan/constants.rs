//! Gives a step's specialization constants the types that its shaders declare.

use ash::vk;
use spv_instrument_ir::{self as ir, Interface};

use super::Shader;
use crate::error::{Result, ensure};
use crate::scalar::{Scalar, class_of};
use crate::scenario::Constant;

#[derive(Default)]
pub(crate) struct Constants {
    pub entries: Vec<vk::SpecializationMapEntry>,
    pub data: Vec<u8>,
    /// Each constant's id and bits.
    pub bits: Vec<(u32, u64)>,
}

fn is_named(declared: &ir::SpecConstant, key: &str) -> bool {
    key.parse() == Ok(declared.id) || declared.name.as_deref() == Some(key)
}

/// Vulkan ignores an unknown id. Here it is more likely a slip, which would test the wrong thing.
pub(super) fn check_constants_exist(constants: &[Constant], shaders: &[Shader]) -> Result<()> {
    let declared = || {
        shaders
            .iter()
            .flat_map(|shader| &shader.interface.spec_constants)
    };
    let describe = |each: &ir::SpecConstant| {
        each.name
            .as_ref()
            .map_or(each.id.to_string(), |name| format!("{} ({name})", each.id))
    };
    for Constant { key, place, .. } in constants {
        let known = declared()
            .map(describe)
            .reduce(|list, next| format!("{list}, {next}"))
            .unwrap_or("none".to_owned());
        ensure!(
            declared().any(|each| is_named(each, key)),
            place,
            "the shaders have no specialization constant `{key}`; they have {known}"
        );
    }
    Ok(())
}

impl Constants {
    pub(super) fn new(given: &[Constant], interface: &Interface) -> Result<Self> {
        let mut constants = Self::default();
        for declared in &interface.spec_constants {
            let is_set = constants.bits.iter().any(|set| set.0 == declared.id);
            let Some(constant) = given
                .iter()
                .find(|constant| is_named(declared, &constant.key))
                .filter(|_| !is_set)
            else {
                continue;
            };
            let scalar = Scalar {
                class: class_of(declared.scalar),
                bits: declared.scalar.width(),
            };
            ensure!(
                matches!(scalar.bits, 8 | 16 | 32 | 64),
                constant.place,
                "the shader gives this constant {} bits, which Vulkan does not allow",
                scalar.bits
            );
            let bytes = scalar.encode(constant.value).ok_or_else(|| {
                constant
                    .place
                    .mistake(format!("expected a value that fits {scalar}"))
            })?;
            let offset = constants.data.len();
            constants.data.extend(bytes);
            constants.entries.push(vk::SpecializationMapEntry {
                constant_id: declared.id,
                offset: offset as u32,
                size: scalar.bytes(),
            });
            constants.bits.push((
                declared.id,
                crate::scalar::little_endian(&constants.data[offset..]),
            ));
        }
        Ok(constants)
    }
}
