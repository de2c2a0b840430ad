//! Turns source text into SPIR-V with real compilers. The source `NAME` gives `NAME.spv`.

use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::{Outcome, Project, Shader};

/// Two lines of GLSL, to follow `#version`, that declare `debugBreak()`.
pub const GLSL_DEBUG_BREAK: &str = r#"#extension GL_EXT_spirv_intrinsics : require
spirv_instruction(extensions = ["SPV_KHR_non_semantic_info"], set = "NonSemantic.DebugBreak", id = 1) void debugBreak();"#;

/// One line of Slang that declares `shaderBreak()`.
pub const SLANG_DEBUG_BREAK: &str =
    r#"[[vk::spirv_instruction(1, "NonSemantic.DebugBreak")]] void shaderBreak();"#;

/// The environment that a project compiles and validates for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Vulkan 1.0, SPIR-V 1.0.
    Vulkan10,
    /// Vulkan 1.1, SPIR-V 1.3.
    Vulkan11,
    /// Vulkan 1.1, SPIR-V 1.4.
    Vulkan11Spirv14,
    /// Vulkan 1.2, SPIR-V 1.5.
    Vulkan12,
    /// Vulkan 1.3, SPIR-V 1.6.
    Vulkan13,
}

impl Target {
    /// Every target, oldest first.
    pub const ALL: [Self; 5] = [
        Self::Vulkan10,
        Self::Vulkan11,
        Self::Vulkan11Spirv14,
        Self::Vulkan12,
        Self::Vulkan13,
    ];

    /// The Vulkan and SPIR-V minor versions.
    fn minor_versions(self) -> (u8, u8) {
        match self {
            Self::Vulkan10 => (0, 0),
            Self::Vulkan11 => (1, 3),
            Self::Vulkan11Spirv14 => (1, 4),
            Self::Vulkan12 => (2, 5),
            Self::Vulkan13 => (3, 6),
        }
    }

    /// The `--target-env` argument of the SPIRV-Tools programs.
    pub(crate) fn flag(self) -> String {
        let suffix = if self == Self::Vulkan11Spirv14 {
            "spv1.4"
        } else {
            ""
        };
        format!("vulkan1.{}{suffix}", self.minor_versions().0)
    }
}

/// How GLSL is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Build {
    /// Names, but no source locations.
    Plain,
    /// `-g`: `OpLine` and the source text.
    Lines,
    /// `-gVS`: NonSemantic.Shader.DebugInfo and the source text.
    DebugInfo,
    /// `-g`, then `spirv-opt -O`.
    Optimised,
}

impl Build {
    /// Every build.
    pub const ALL: [Self; 4] = [Self::Plain, Self::Lines, Self::DebugInfo, Self::Optimised];
}

impl Project {
    /// Compiles GLSL as [`Build::Lines`]. The extension of `name` gives the stage.
    #[track_caller]
    pub fn glsl(&self, name: &str, source: &str) -> Shader<'_> {
        self.glsl_as(Build::Lines, name, source)
    }

    /// Compiles GLSL with glslang.
    #[track_caller]
    pub fn glsl_as(&self, build: Build, name: &str, source: &str) -> Shader<'_> {
        let (vulkan, spirv) = self.target.minor_versions();
        let (vulkan, spirv) = (format!("vulkan1.{vulkan}"), format!("spirv1.{spirv}"));
        let mut args = vec!["-V", "--target-env", &vulkan, "--target-env", &spirv];
        args.extend(match build {
            Build::Plain => None,
            Build::Lines | Build::Optimised => Some("-g"),
            Build::DebugInfo => Some("-gVS"),
        });
        let shader = self.compile("glslangValidator", &args, name, source);
        match build {
            Build::Optimised => shader.optimise(),
            _ => shader,
        }
    }

    /// Compiles every `[shader("stage")]` entry point of Slang source into one module, with debug
    /// info and under their own names. Call `require!(slang())` first.
    #[track_caller]
    pub fn slang(&self, name: &str, source: &str) -> Shader<'_> {
        self.slang_with(&["-g2"], name, source)
    }

    /// Compiles Slang with `args` in place of `-g2`.
    #[track_caller]
    pub fn slang_with(&self, args: &[&str], name: &str, source: &str) -> Shader<'_> {
        let profile = format!("spirv_1_{}", self.target.minor_versions().1);
        // The packaged slangc has no optimiser.
        let fixed = [
            "-target",
            "spirv",
            "-profile",
            &profile,
            "-O0",
            "-fvk-use-entrypoint-name",
        ];
        self.compile("slangc", &[&fixed, args].concat(), name, source)
    }

    /// Assembles SPIR-V text with spirv-as, keeping numeric ids.
    #[track_caller]
    pub fn assemble(&self, name: &str, source: &str) -> Shader<'_> {
        let args = [
            "--preserve-numeric-ids",
            "--target-env",
            &self.target.flag(),
        ];
        self.compile("spirv-as", &args, name, source)
    }

    /// Compiles WGSL with naga, with source lines and without naga's own bounds and divisor checks.
    #[track_caller]
    pub fn wgsl(&self, name: &str, source: &str) -> Shader<'_> {
        let module = naga::front::wgsl::parse_str(source)
            .unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
        let info = Validator::new(ValidationFlags::all(), Capabilities::all())
            .validate(&module)
            .unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
        let options = spv::Options {
            lang_version: (1, self.target.minor_versions().1),
            flags: spv::WriterFlags::DEBUG | spv::WriterFlags::LABEL_VARYINGS,
            debug_info: Some(spv::DebugInfo {
                source_code: source,
                file_name: name,
                // Debian 12's spirv-val does not know WGSL.
                language: spv::SourceLanguage::Unknown,
            }),
            emit_int_div_checks: false,
            ..spv::Options::default()
        };
        let words = spv::write_vec(&module, &info, &options, None).unwrap();
        self.write(name, source);
        self.write_words(&format!("{name}.spv"), &words)
    }

    #[track_caller]
    fn compile(&self, compiler: &str, args: &[&str], name: &str, source: &str) -> Shader<'_> {
        self.write(name, source);
        let output = format!("{name}.spv");
        Outcome::of(self.tool(compiler).args(args).args([name, "-o", &output])).expect_status(0);
        self.shader(&output)
    }
}
