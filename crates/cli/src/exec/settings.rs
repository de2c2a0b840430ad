//! `exec`'s options as layer settings.

use std::ffi::OsString;
use std::path::{self, PathBuf};

use anyhow::Result;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, value_parser};
use spv_instrument_layer_api::settings::{self, Kind, Pattern, Setting, Switch};

use crate::flags::CheckFlags;

/// The settings that the command line gave. The others keep whatever value the layer finds.
///
/// A setting takes the option of its name from [`CheckFlags`], or else gets a new one.
pub struct LayerFlags(Vec<(Setting, OsString)>);

impl LayerFlags {
    /// The environment that gives the layer these settings.
    pub fn variables(&self) -> Result<Vec<(String, OsString)>> {
        let variable = |(setting, value): &(Setting, OsString)| {
            // The program may change its working folder.
            let value = match setting.kind {
                Kind::Folder => path::absolute(value)?.into(),
                _ => value.clone(),
            };
            Ok((setting.variable(), value))
        };
        self.0.iter().map(variable).collect()
    }
}

/// `exec` writes the files itself.
fn passed_on() -> impl Iterator<Item = Setting> {
    let own = [settings::FORMAT, settings::OUTPUT, settings::COVERAGE];
    settings::ALL
        .iter()
        .copied()
        .filter(move |setting| !own.contains(setting))
}

/// What clap calls the setting's option.
fn id(setting: Setting) -> &'static str {
    if setting == settings::BREAK {
        "breakpoints"
    } else {
        setting.key
    }
}

fn option(setting: Setting) -> Arg {
    let option = Arg::new(id(setting))
        .long(setting.flag())
        .help(setting.help)
        .help_heading("Layer");
    match setting.kind {
        Kind::Switch => option
            .value_name("BOOL")
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true")
            .default_value(setting.default)
            .value_parser(str::parse::<Switch>),
        Kind::Bytes => option.value_name("BYTES").value_parser(value_parser!(u32)),
        Kind::Number => option.value_name("N").value_parser(value_parser!(u32)),
        Kind::Pattern => option.value_name("REGEX").value_parser(Pattern::new),
        Kind::File | Kind::Folder => option
            .value_name("PATH")
            .value_parser(value_parser!(PathBuf)),
        Kind::Text | Kind::Choice(_) => option.value_name("TEXT"),
    }
}

impl clap::Args for LayerFlags {
    fn augment_args(command: Command) -> Command {
        passed_on().fold(CheckFlags::augment_args(command), |command, setting| {
            let exists = command
                .get_arguments()
                .any(|arg| arg.get_id() == id(setting));
            if exists {
                command
            } else {
                command.arg(option(setting))
            }
        })
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for LayerFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = passed_on().filter_map(|setting| {
            let typed = matches.value_source(id(setting)) == Some(ValueSource::CommandLine);
            let values: Vec<_> = matches.get_raw(id(setting)).filter(|_| typed)?.collect();
            Some((setting, values.join(",".as_ref())))
        });
        Ok(Self(given.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
