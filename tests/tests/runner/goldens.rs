//! Golden pictures.

use std::io::Cursor;

use spv_instrument_tests::Project;

use crate::add_picture;

fn first_pixels(project: &Project, name: &str) -> Vec<u8> {
    let mut reader = png::Decoder::new(Cursor::new(project.read(name)))
        .read_info()
        .unwrap();
    reader.next_row().unwrap().unwrap().data()[..12].to_vec()
}

#[test]
fn bless_writes_a_golden_and_a_change_leaves_two_pictures() {
    let project = Project::new();
    let run = |red, options, args: &[&str]| {
        add_picture(&project, red, options);
        project.cli(&[&["run", "tests"], args].concat())
    };
    run(0.2, "", &[])
        .expect_status(1)
        .expect_stdout(&["a.png does not exist", "--bless"]);
    run(0.2, "", &["--bless"])
        .expect_status(0)
        .expect_stdout(&["wrote the golden picture"]);
    assert_eq!(
        first_pixels(&project, "tests/golden/a.png"),
        [51, 0, 0, 255, 51, 32, 0, 255, 0, 64, 0, 255]
    );

    run(0.4, ", tolerance = 50, max_pixels = 15", &[])
        .expect_status(1)
        .expect_stdout(&["in 16 of 64 pixels, by up to 51"]);
    assert_eq!(first_pixels(&project, "tests/golden/a.actual.png")[0], 102);
    assert_eq!(
        first_pixels(&project, "tests/golden/a.diff.png")[4..],
        [255, 0, 0, 255, 197, 197, 197, 255]
    );
    for options in [
        ", tolerance = 51",
        ", tolerance = 0.21",
        ", max_pixels = 16",
    ] {
        run(0.4, options, &[]).expect_status(0);
    }
    assert!(!project.path("tests/golden/a.diff.png").exists());

    project.write("tests/golden/a.png", "version https://git-lfs");
    run(0.4, "", &[]).expect_refusal(&["cannot read tests/golden/a.png"]);
    run(0.4, "", &["--bless"]).expect_status(0);
    run(0.4, "", &[]).expect_status(0);
}
