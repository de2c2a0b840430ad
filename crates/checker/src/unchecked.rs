//! Why a pipeline or shader object runs as the application wrote it.

use std::fmt;

use ash::vk;
use spv_instrument_report::Stage;
use spv_instrument_runtime::Error;

#[derive(Clone, Debug)]
pub enum Unchecked {
    /// What the device lacks.
    NoAddresses(&'static str),
    MappingReadsAddress,
    GeneratedCommands,
    Protected,
    Binaries,
    TooManyShaders,
    UnknownStage(vk::ShaderStageFlags),
    /// The instrumenter's reason.
    Refused(Stage, String),
    MissingFeature(Stage, String),
    Driver(vk::Result),
    Runtime(Error),
}

impl From<Error> for Unchecked {
    fn from(error: Error) -> Self {
        Self::Runtime(error)
    }
}

impl fmt::Display for Unchecked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoAddresses(why) => return write!(f, "shaders find their results by a buffer address, and {why}"),
Self::MappingReadsAddress => "a heap mapping reads an indirect address or a heap offset from the last 8 bytes of the push data",
            Self::GeneratedCommands => "device-generated commands may bind it, or overwrite its pushed address",
            Self::Protected => "it may run in a protected command buffer",
            Self::Binaries => "it is made from, or saved as, a binary or replayed handles",
            Self::TooManyShaders => "it has more shaders than the layer can tell apart",
            Self::UnknownStage(stage) => {
                return write!(f, "the layer does not know stage {stage:?}");
            }
            Self::Refused(stage, why) => return write!(f, "its {stage} shader was refused: {why}"),
            Self::MissingFeature(stage, name) => {
                return write!(f, "its {stage} shader needs the feature {name}");
            }
            Self::Driver(result) => {
                return write!(
                    f,
                    "the driver refused its instrumented form with {result:?}"
                );
            }
            Self::Runtime(error) => return error.fmt(f),
        })
    }
}
