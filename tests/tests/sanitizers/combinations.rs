//! Several checks at once.

use spv_instrument_tests::Build;

use crate::{Dispatch, expect_bugs};

#[test]
fn no_check_hides_another_and_none_reports_a_consequence() {
    let source = "#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint zero, four, words[]; };
shared uint flag, tile[4];
void main() {
    uint id = gl_LocalInvocationIndex;
    flag = id; // bug
    if (id == 3) tile[four] = 1; // bug
    barrier();
    uint lost = words[four]; // bug
    words[0] = flag / lost + tile[0];
    words[0] = 7 / zero; // bug
}";
    for build in [Build::Lines, Build::DebugInfo] {
        let outcome = Dispatch::new("default,shared-race", &["u32 = [0, 4, 0]"])
            .build(build)
            .glsl(source);
        let findings = expect_bugs(&outcome, source);
        let checks = Vec::from_iter(findings.iter().map(|finding| &finding["check"]));
        assert_eq!(
            checks,
            [
                "shared-race",
                "array-bounds",
                "buffer-bounds",
                "divide-by-zero"
            ]
        );
    }
}
