//! Puts the layer's manifest beside its library, so that `VK_LAYER_PATH` can name the build folder.

use std::{env, error::Error, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=manifest.json.in");
    let library = match env::var("CARGO_CFG_TARGET_OS")?.as_str() {
        "windows" => r".\\VkLayer_SPV_instrument.dll",
        // These never unload a library that has thread-local variables.
        "macos" | "ios" => "./libVkLayer_SPV_instrument.dylib",
        _ => {
            // The loader unloads a layer with its last instance, but a report spans the process.
            println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
            "./libVkLayer_SPV_instrument.so"
        }
    };
    let manifest = include_str!("manifest.json.in").replace("@LIBRARY@", library);

    // Cargo does not name the folder of the finished library, which holds its `build` folder.
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let build = out_dir.ancestors().find(|folder| folder.ends_with("build"));
    let beside_library = build
        .unwrap_or(&out_dir)
        .with_file_name("VkLayer_SPV_instrument.json");
    Ok(fs::write(beside_library, manifest)?)
}
