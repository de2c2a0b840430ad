//! Times work with the layer and without, on the user's own device.

use anyhow::{Result, bail};
use serde::Serialize;

use super::shaders;
use super::trial::{Trial, message};

const ROUNDS: usize = 5;
/// The work grows until it takes this long, which is well short of when a system resets its GPU.
const ENOUGH_SECONDS: f64 = 0.3;
const MOST_UNITS: u32 = 65_535;

pub struct Workload {
    title: &'static str,
    shaders: &'static [&'static str],
    argument: u32,
    /// `{units}` is the amount of work.
    command: &'static str,
}

const PRODUCT: &str = "dispatch = [4, {units}, 64]";
pub const WORKLOADS: [Workload; 4] = [
    Workload {
        title: "a matrix product on storage buffers",
        shaders: &["product.comp"],
        argument: 0,
        command: PRODUCT,
    },
    Workload {
        title: "the same by device address",
        shaders: &["product.comp"],
        argument: 1,
        command: PRODUCT,
    },
    Workload {
        title: "layers of lit pixels",
        shaders: &["cover.vert", "lights.frag"],
        argument: 0,
        command: "draw = { count = 3, instances = {units} }\nsize = [512, 512]",
    },
    Workload {
        title: "many vertices",
        shaders: &["fetch.vert", "white.frag"],
        argument: 0,
        command: "draw = { count = 65535, instances = {units} }\n\
                  vertex_buffers = { buffer = 'data', attributes = { location = 0, format = 'R32_SFLOAT' } }",
    },
];

#[derive(Serialize)]
pub struct Cost {
    pub workload: &'static str,
    /// The time with the layer over the time without: the median, the least and the greatest.
    #[serde(flatten)]
    pub ratios: Option<Ratios>,
    /// Why there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Serialize)]
pub struct Ratios {
    pub ratio: f64,
    pub least: f64,
    pub greatest: f64,
}

impl Workload {
    pub fn measure(&self, device: Option<&str>) -> Cost {
        let ratios = self.ratios(device);
        Cost {
            workload: self.title,
            reason: ratios.as_ref().err().map(|error| format!("{error:#}")),
            ratios: ratios.ok(),
        }
    }

    /// Starting up and compiling are timed with one unit of work, and taken off.
    fn ratios(&self, device: Option<&str>) -> Result<Ratios> {
        let (small, mut units) = (self.trial(1, device)?, 2);
        let start = [
            seconds(&small, false)?,
            seconds(&small, true)?,
            seconds(&small, false)?,
        ]
        .into_iter()
        .fold(f64::MAX, f64::min);
        while units < MOST_UNITS
            && seconds(&self.trial(units, device)?, false)? < start + ENOUGH_SECONDS
        {
            units = MOST_UNITS.min(2 * units);
        }
        let (large, mut ratios) = (self.trial(units, device)?, [0.0; ROUNDS]);
        for ratio in &mut ratios {
            let work = |has_layer| {
                Ok::<_, anyhow::Error>(seconds(&large, has_layer)? - seconds(&small, has_layer)?)
            };
            *ratio = work(true)? / work(false)?;
        }
        ratios.sort_by(f64::total_cmp);
        Ok(Ratios {
            ratio: ratios[ROUNDS / 2],
            least: ratios[0],
            greatest: ratios[ROUNDS - 1],
        })
    }

    fn trial<'d>(&self, units: u32, device: Option<&'d str>) -> Result<Trial<'d>> {
        let files = Vec::from_iter(self.shaders.iter().map(|name| format!("{name}.spv")));
        let address = if self.command == PRODUCT {
            ", { address = 'data' }"
        } else {
            ""
        };
        let scenario = format!(
            "[buffers]\ndata = {{ size = 262144 }}\nresult = {{ size = 4 }}\n\
             [[step]]\nshaders = {files:?}\n{}\n\
             bindings = [{{ binding = 0, buffer = 'data' }}, {{ binding = 1, buffer = 'result' }}]\n\
             push_constants = [{{ u32 = [{}, 256] }}{address}]",
            self.command.replace("{units}", &units.to_string()),
            self.argument,
        );
        let trial = Trial::new(&scenario, device)?;
        for (name, file) in self.shaders.iter().zip(&files) {
            trial.write(file, shaders::compiled(name)?)?;
        }
        Ok(trial)
    }
}

fn seconds(trial: &Trial<'_>, has_layer: bool) -> Result<f64> {
    let said = if has_layer {
        trial.under_layer(&[])?
    } else {
        trial.alone(&["--checks=none"])?
    };
    let finding = || {
        said.of_kind("finding")
            .map(|finding| message(finding).to_owned())
            .next()
    };
    match said
        .lack()
        .map(str::to_owned)
        .or_else(|| said.failure())
        .or_else(finding)
    {
        Some(reason) => bail!(reason),
        None => Ok(said.time.as_secs_f64()),
    }
}
