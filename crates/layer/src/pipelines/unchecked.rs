//! Why a pipeline or shader object runs as the application wrote it.

use std::fmt;

use ash::vk;
use spv_instrument_report::Stage;
use spv_instrument_runtime::Error;

#[derive(Clone, Debug)]
pub enum Unchecked {
    DescriptorBuffers,
    DescriptorHeaps,
    NoFreeSet,
    NoFreeDescriptors,
    UnknownLayout,
    GeneratedCommands,
    Protected,
    Binaries,
    DerivedLibrary,
    UnevenLibraries,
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
            Self::DescriptorBuffers => "it uses descriptor buffers",
            Self::DescriptorHeaps => "it uses descriptor heaps, or may run while they are bound",
            Self::NoFreeSet => "its layout leaves no descriptor set free",
            Self::NoFreeDescriptors => "its layout leaves too few buffer descriptors free",
            Self::UnknownLayout => "it has no pipeline layout",
            Self::GeneratedCommands => "device-generated commands may bind it",
            Self::Protected => "it may run in a protected command buffer",
            Self::Binaries => "it is made from, or saved as, a binary or replayed handles",
            Self::DerivedLibrary => "one of its libraries is a derivative",
            Self::UnevenLibraries => {
                "its libraries have layouts of different lengths, which could not be extended alike"
            }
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
