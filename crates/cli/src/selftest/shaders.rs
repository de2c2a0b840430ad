//! The shaders of `selftest/`, as `cargo xtask shaders` compiles them.

use anyhow::{Context, Result};

macro_rules! modules {
    ($($name:literal)*) => {
        &[$(($name, include_bytes!(concat!("../../selftest/compiled/", $name, ".spv")))),*]
    };
}

const MODULES: &[(&str, &[u8])] = modules!(
    "address.comp" "agree.comp" "array.comp" "collide.comp" "cover.vert" "debug.comp" "descriptors.comp" "divide.comp"
    "fetch.vert" "floats.comp" "image.comp" "lights.frag" "loop.comp" "probe.comp"
    "probe.frag" "probe.geom" "probe.mesh" "probe.rahit" "probe.rcall" "probe.rchit"
    "probe.rgen" "probe.rint" "probe.rmiss" "probe.task" "probe.tesc" "probe.tese"
    "probe.vert" "product.comp" "quad.frag" "race.comp" "uniform.comp" "white.frag"
);

pub fn compiled(name: &str) -> Result<&'static [u8]> {
    let found = MODULES.iter().find(|(own, _)| *own == name);
    Ok(found
        .with_context(|| format!("there is no shader {name}"))?
        .1)
}
