//! Accesses that are proven safe get no check, and their nearest unsafe twins do.

use spv_instrument_tests::{Build, Project};

/// The sites of `statement` in each build, where `table` has 16 elements and `i` and `u` are unknown.
#[track_caller]
fn sites(statement: &str) -> [usize; 3] {
    let project = Project::new();
    let source = format!(
        "#version 450
        layout(local_size_x = 16, local_size_y = 2) in;
        layout(push_constant) uniform P {{ int i; uint u; }};
        shared uint table[16];
        layout(binding = 0) buffer Out {{ uint result; }};
        void main() {{ result = table[0]; {statement} }}"
    );
    [Build::Plain, Build::DebugInfo, Build::Optimised].map(|build| {
        let input = project.glsl_as(build, "proof.comp", &source);
        let output = input.instrument(&["--checks", "array-bounds"]);
        let sites = output.manifest()["sites"].as_array().unwrap().len();
        assert_eq!(sites == 0, input.bytes() == output.bytes(), "{statement}");
        sites
    })
}

#[test]
fn what_bounds_an_index_and_what_does_not() {
    for (safe, unsafe_twin) in [
        ("table[u & 15] = 1;", "table[u & 16] = 1;"),
        ("table[u % 16] = 1;", "table[u % 17] = 1;"),
        ("table[u >> 28] = 1;", "table[i >> 28] = 1;"),
        ("table[min(u, 15u)] = 1;", "table[min(i, 15)] = 1;"),
        (
            "table[clamp(i, 0, 15)] = 1;",
            "table[clamp(i, -1, 15)] = 1;",
        ),
        ("table[(u & 3) * 4 + 3] = 1;", "table[(u & 3) * 4 + 4] = 1;"),
        (
            "table[gl_LocalInvocationID.x] = 1;",
            "table[gl_LocalInvocationIndex] = 1;",
        ),
        (
            "uint n = gl_LocalInvocationIndex / 2; table[n] = 1;",
            "uint n = gl_LocalInvocationID.x + 1; table[n] = 1;",
        ),
        (
            "uint n = u; if (n < 16) table[n] = 1;",
            "int n = i; if (n < 16) table[n] = 1;",
        ),
        (
            "uint n = u; if (n >= 16) return; table[n] = 1;",
            "uint n = u; if (n > 16) return; table[n] = 1;",
        ),
        (
            "for (int n = 0; n < 16; n++) table[n] = 1;",
            "for (int n = 0; n <= 16; n++) table[n] = 1;",
        ),
        (
            "for (uint n = u; n < 16; n += 2) table[n] = 1;",
            "for (int n = i; n < 16; n++) table[n] = 1;",
        ),
        (
            "for (int n = 2; n < 16; n += 3) table[n] = 1;",
            "for (int n = 2; n < 16; n += i) table[n] = 1;",
        ),
        (
            "for (uint n = 0; n < 16; n++) { table[n] = 1; }",
            "for (uint n = 0; n < 16; n++) { n += u; table[n] = 1; }",
        ),
    ] {
        assert_eq!(sites(safe), [0; 3], "{safe}");
        assert_eq!(sites(unsafe_twin), [1; 3], "{unsafe_twin}");
    }
}

#[test]
fn a_test_that_an_identical_one_dominates_adds_no_site() {
    assert_eq!(
        sites("uint n = u; table[n] += 1; if (i > 0) table[n] = 2;"),
        [1; 3]
    );
    assert_eq!(
        sites("uint n = u; if (i > 0) table[n] = 2; table[n] = 1;"),
        [2; 3]
    );
}
