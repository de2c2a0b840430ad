//! The layer's settings. The manifest, `exec`'s options and the layer's reader all follow [`ALL`].

use std::str::FromStr;

/// While this environment variable is set, the layer reads no settings file. It is for `selftest`.
pub const IGNORE_FILE_VARIABLE: &str = "SPV_INSTRUMENT_IGNORE_SETTINGS_FILE";

/// What a setting's value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// On or off.
    Switch,
    /// A number of bytes.
    Bytes,
    /// A count.
    Number,
    /// Any text.
    Text,
    /// A [`Pattern`].
    Pattern,
    /// One of these words.
    Choice(&'static [&'static str]),
    /// A file to write.
    File,
    /// A folder to write in.
    Folder,
}

/// One setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setting {
    /// Its name in `vk_layer_settings.txt` and `VK_EXT_layer_settings`.
    pub key: &'static str,
    /// What its value is.
    pub kind: Kind,
    /// The value that means the same as not setting it.
    pub default: &'static str,
    /// What it does.
    pub help: &'static str,
}

impl Setting {
    /// Its environment variable.
    pub fn variable(&self) -> String {
        format!("VK_SPV_INSTRUMENT_{}", self.key.to_ascii_uppercase())
    }

    /// Its `exec` option, without the dashes.
    pub fn flag(&self) -> String {
        self.key.replace('_', "-")
    }
}

macro_rules! settings {
    ($($name:ident $key:literal $kind:expr, $default:literal $help:literal)*) => {
        $(#[doc = $help]
        pub const $name: Setting = Setting { key: $key, kind: $kind, default: $default, help: $help };)*

        /// Every setting.
        pub const ALL: &[Setting] = &[$($name),*];
    };
}

settings! {
    CHECKS "checks" Kind::Text, "default" "The checks to run: names, default, all or none"
    SKIP "skip" Kind::Text, "" "The checks to leave out"
    EAGER "eager" Kind::Switch, "false" "Record each failure where it happens, not at the shader's exit"
    LOOP_BUDGET "loop_budget" Kind::Number, "1048576" "The iterations after which endless-loop reports a loop"
    BREAK "break" Kind::Text, "" "Report each command that reaches FILE:LINE, FUNCTION, @INSTRUCTION or exit"
    TBREAK "tbreak" Kind::Text, "" "Like break, but report only the first command"
    INVOCATION "invocation" Kind::Text, "" "Narrow breakpoints and printf to one invocation, written X,Y,Z"
    COVERAGE "coverage" Kind::File, "" "Add how often each line, function and branch ran to this lcov file"
    STRICT "strict" Kind::Switch, "true" "Report as warnings the overruns that robust access makes legal"
    ONLY "only" Kind::Pattern, "" "Report only on pipelines and shaders whose name or hash matches this regular expression"
    ABORT "abort" Kind::Switch, "false" "Abort the program after the first error"
    DUMP "dump" Kind::Folder, "" "Write each original and instrumented shader, and its manifest, to this folder"
    CAPTURE "capture" Kind::Folder, "" "Write each draw or dispatch that has a new finding to this folder, as a scenario"
    CAPTURE_BYTES "capture_bytes" Kind::Bytes, "1073741824" "The most memory for copies of what commands can reach, and so the most in one capture"
    RECORD_BYTES "record_bytes" Kind::Bytes, "0" "The bytes for findings in each results buffer; 0 grows with the commands"
    PRINTF_BYTES "printf_bytes" Kind::Bytes, "16777216" "The bytes for printf lines in each results buffer"
    SHADOW_BYTES "shadow_bytes" Kind::Bytes, "2147483648" "The most memory for following accesses under buffer-race and uninitialized"
    FORMAT "format" Kind::Choice(&["text", "json"]), "text" "How to write the report"
    OUTPUT "output" Kind::File, "" "Add the report to this file"
}

/// A regular expression that may match anywhere in a name.
pub type Pattern = regex_lite::Regex;

/// Values separated by commas or semicolons.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct List<T>(pub Vec<T>);

impl<T: FromStr> FromStr for List<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        let items = text
            .split([',', ';'])
            .map(str::trim)
            .filter(|item| !item.is_empty());
        items.map(str::parse).collect::<Result<_, _>>().map(Self)
    }
}

/// The value of a [`Kind::Switch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch(pub bool);

impl FromStr for Switch {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "1" | "true" | "on" | "yes" => Ok(Self(true)),
            "0" | "false" | "off" | "no" => Ok(Self(false)),
            _ => Err("expected true or false"),
        }
    }
}
