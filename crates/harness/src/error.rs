//! Why a scenario stopped before its end.

use ash::vk;

/// A byte offset into the scenario file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place(pub usize);

impl Place {
    /// A mistake of the scenario's at this place.
    pub fn mistake(self, message: impl Into<String>) -> Stop {
        Stop::Mistake(self, message.into())
    }
}

#[derive(Debug)]
pub(crate) enum Stop {
    /// The scenario, or a file that it names, is wrong.
    Mistake(Place, String),
    /// The device lacks what is named.
    Lacks(String),
    /// The driver or the file system failed.
    Failed(String),
    /// The device did not finish in time.
    TimedOut,
}

impl From<vk::Result> for Stop {
    fn from(result: vk::Result) -> Self {
        Self::Failed(match result {
            vk::Result::ERROR_DEVICE_LOST => "the device was lost".to_owned(),
            _ => format!("a Vulkan call failed with {result:?}"),
        })
    }
}

impl From<spv_instrument_runtime::Error> for Stop {
    fn from(error: spv_instrument_runtime::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

pub(crate) type Result<T, E = Stop> = std::result::Result<T, E>;

/// Returns a mistake at a [`Place`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $place:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($place.mistake(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
