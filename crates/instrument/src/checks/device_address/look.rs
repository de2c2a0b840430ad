//! The closer look at a doubtful access, and what it reports.

use spv_instrument_ir::{Id, spirv::Op};
use spv_instrument_report::{Check, Severity, ValueType};

use super::subject::Subject;
use crate::{
    emit::{Ahead, At, Words},
    record::Report,
};

/// What `address_fault` in shaders/addresses.wgsl gives. The faults before these are dropped.
const MISALIGNED: u32 = 4;
const IN_ANOTHER_BUFFER: u32 = 5;

/// What is known of one access at run time.
#[derive(Clone, Copy)]
pub(super) struct Look {
    pub window: Id,
    pub address: Id,
    pub size: Id,
    /// The bits that its alignment forbids.
    pub low_bits: Id,
}

/// The first of an access's sites, which are in the order of the faults, and their values.
pub(super) struct Sites {
    pub first: Id,
    pub words: Words,
}

impl Look {
    /// Numbers the sites of `subject`, as if this were its look. `base` is that of the window.
    pub fn lay_out(
        self,
        at: &mut At<'_, '_>,
        subject: &Subject<'_>,
        base: Id,
        ahead: &Ahead,
    ) -> Sites {
        let mut name = subject.name.clone();
        name.indices
            .iter_mut()
            .for_each(|(_, index)| *index = ahead.get(*index));
        let report = Report::new(Check::DeviceAddress, subject.inst, "")
            .value_as("address", self.address, ValueType::Address)
            .value_as("base", base, ValueType::Address)
            .value("bytes", subject.size)
            .note("it covers {bytes} {bytes:byte:bytes} at {address}")
            .element(&name);
        let what = format!("{} {}", subject.access.kind.phrase(), name.text);
        let (first, words) = at.lay_out_each(report.clone(), wordings(&what, subject.alignment));
        let text = format!("{what} is out of the bounds of its buffer, and lands in another");
        let note = "it was carried out, since a host may offset a base on purpose";
        at.lay_out(report.text(text).warning().note(note));
        Sites { first, words }
    }

    /// Reports what is wrong, and gives whether the access may run. It is no error of its own unless `is_intact`.
    pub fn judge(self, at: &mut At<'_, '_>, sites: &Sites, is_intact: Id) -> Id {
        let fault = at.call_helper(
            "address_fault",
            &[self.window, self.address, self.size, self.low_bits],
        );
        let is_no_error = at.compare_bits(Op::UGreaterThanEqual, fault, IN_ANOTHER_BUFFER.into());
        let follows_error = at.not(is_intact);
        let is_silent = at.or(is_no_error, follows_error);
        let stays = at.compare_bits(Op::INotEqual, fault, IN_ANOTHER_BUFFER.into());
        let site = at.add(sites.first, fault);
        for (severity, valid) in [(Severity::Error, is_silent), (Severity::Warning, stays)] {
            at.require_at((Check::DeviceAddress, severity), valid, site, &sites.words);
        }
        at.compare_bits(Op::UGreaterThanEqual, fault, MISALIGNED.into())
    }
}

/// The headline and VUID of each error, in the order of shaders/addresses.wgsl.
fn wordings(
    subject: &str,
    alignment: u32,
) -> [(String, Option<&'static str>); IN_ANOTHER_BUFFER as usize] {
    const IN_A_BUFFER: &str = "VUID-RuntimeSpirv-PhysicalStorageBuffer64-11819";
    const ALIGNED: &str = "VUID-RuntimeSpirv-PhysicalStorageBuffer64-06315";
    let misaligned = format!("is misaligned: its address must be a multiple of {alignment}");
    [
        ("is out of the bounds of its buffer", IN_A_BUFFER),
        ("straddles the end of its buffer", IN_A_BUFFER),
        (
            "is in no live buffer: the address was freed or never valid",
            IN_A_BUFFER,
        ),
        ("goes through a null pointer", IN_A_BUFFER),
        (&misaligned, ALIGNED),
    ]
    .map(|(fault, vuid)| (format!("{subject} {fault}"), Some(vuid)))
}
