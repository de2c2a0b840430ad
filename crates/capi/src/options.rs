//! The instrumenter's options, set by name.

use std::error::Error;
use std::ffi::c_char;

use parking_lot::Mutex;
use spv_instrument_core::Options;
use spv_instrument_report::{Checks, Route, Slot};

use crate::boundary::{SpviStatus, bad_argument, destroy, handle, one, status, string};

/// What to check, and what the device allows.
#[derive(Default)]
pub struct SpviOptions {
    pub(crate) settings: Mutex<Settings>,
}

#[derive(Clone, Default)]
pub(crate) struct Settings {
    options: Options,
    skip: Option<Checks>,
    push_offset: Option<u32>,
    pub name: Option<String>,
}

impl Settings {
    pub fn options(&self) -> Options {
        let mut options = self.options.clone();
        options.checks = options.checks.without(self.skip.unwrap_or(Checks::NONE));
        if let Route::Address { push_offset } = &mut options.route {
            *push_offset = self.push_offset.unwrap_or(*push_offset);
        }
        options
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), Box<dyn Error>> {
        let options = &mut self.options;
        match key {
            "name" => self.name = Some(value.to_owned()),
            "checks" => options.checks = value.parse()?,
            "skip" => self.skip = Some(value.parse()?),
            "legal" => options.legal = value.parse()?,
            "route" => {
                options.route = match value {
                    "set" => Route::Set,
                    "address" => Route::Address {
                        push_offset: Route::DEFAULT_PUSH_OFFSET,
                    },
                    _ => return Err("expected set or address".into()),
                }
            }
            "push-offset" => self.push_offset = Some(value.parse()?),
            "set" => options.set = Some(value.parse()?),
            "slot" => options.slot = Some(Slot(value.parse()?)),
            "entry" => options.entry = Some(value.to_owned()),
            "stage" => options.stage = Some(serde_json::from_value(value.into())?),
            "eager" => options.eager = value.parse()?,
            "null-descriptors" => options.null_descriptors = value.parse()?,
            "draw-parameters" => options.draw_parameters = value.parse()?,
            "non-uniform-lengths" => options.non_uniform_lengths = value.parse()?,
            "early-tests" => options.early_tests = value.parse()?,
            "runs-untaken-branches" => options.runs_untaken_branches = value.parse()?,
            "shared-memory-limit" => options.shared_memory_limit = value.parse()?,
            "subgroup-ballots" => options.subgroup_ballots = Some(value.parse()?),
            "loop-budget" => options.loop_budget = value.parse()?,
            "break" => options.breakpoints.push(value.parse()?),
            "invocation" => options.invocation = Some(value.parse()?),
            "specialization" => options.specialization = Some(constants(value)?),
            _ => return Err("there is no such option".into()),
        }
        Ok(())
    }
}

fn constants(list: &str) -> Result<Vec<(u32, u64)>, Box<dyn Error>> {
    let pairs = list.split([',', ' ']).filter(|pair| !pair.is_empty());
    pairs
        .map(|pair| {
            let (id, bits) = pair.split_once('=').ok_or("expected ID=BITS")?;
            Ok((id.parse()?, bits.parse()?))
        })
        .collect()
}

/// The default options.
#[unsafe(no_mangle)]
pub extern "C" fn spvi_options_create() -> *mut SpviOptions {
    handle(SpviOptions::default())
}

/// Sets one option, such as "checks" to "default,shared-race". docs/embedding.md lists them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_options_set(
    options: *mut SpviOptions,
    key: *const c_char,
    value: *const c_char,
) -> SpviStatus {
    status(|| {
        // SAFETY: the host keeps the header's rules for pointers.
        let (options, key, value) = unsafe {
            (
                one(options, "options")?,
                string(key, "key")?,
                string(value, "value")?,
            )
        };
        let outcome = options.settings.lock().set(key, value);
        outcome.map_err(|error| bad_argument(format!("cannot set {key:?} to {value:?}: {error}")))
    })
}

/// Frees options.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_options_destroy(options: *mut SpviOptions) {
    // SAFETY: the host keeps the header's rules for handles.
    unsafe { destroy(options) }
}
