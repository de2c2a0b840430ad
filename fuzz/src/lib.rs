//! The fuzz targets' bodies. The mutation tests in `tests/tests/hardening` run them too.

pub mod mutate;
pub mod targets;

/// Defines a libFuzzer target. Changing bytes blindly seldom gets past a parser, so three changes
/// in four come from `$mutate`.
#[macro_export]
macro_rules! target {
    ($target:ident, $mutate:ident) => {
        libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
            $crate::targets::$target(bytes);
        });

        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
            let mut rng = fastrand::Rng::with_seed(seed.into());
            if rng.u8(..4) == 0 {
                return libfuzzer_sys::fuzzer_mutate(data, size, most);
            }
            let mutant = $crate::mutate::$mutate(&data[..size], &mut rng);
            let size = mutant.len().min(most);
            data[..size].copy_from_slice(&mutant[..size]);
            size
        });
    };
}
