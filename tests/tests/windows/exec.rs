//! Programs under the layer, and the ways in which they start and end.

use std::os::windows::process::CommandExt;
use std::process::{self, Command, Stdio};
use std::time::Duration;
use std::{env, fs, mem, thread};

use spv_instrument_tests::{Outcome, binary};
use windows_sys::Win32::System::Console::{
    CTRL_C_EVENT, GenerateConsoleCtrlEvent, SetConsoleCtrlHandler,
};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use crate::{APPLICATION, Registered, application, exec, kernels, play};

const OVERRUN: &str = "error[buffer-bounds]";

#[test]
#[ignore = "for `cargo xtask windows`"]
fn a_program_or_a_batch_file_is_found_in_the_working_folder() {
    let (project, _registered) = (kernels(), Registered::new());
    fs::copy(binary(), project.path("my game.exe")).unwrap();
    project.write("start it.bat", "@\"my game.exe\" %*\r\n");
    for program in ["my game.exe", "my game", r".\my game", "start it"] {
        let exec =
            |scenario| project.cli(&["exec", "--", program, "run", scenario, "--checks", "none"]);
        exec("4.toml").expect_status(0);
        exec("5.toml")
            .expect_status(1)
            .expect_stderr(&[OVERRUN, "café.wgsl:2"]);
    }
    project
        .cli(&["exec", "--", "absent"])
        .expect_refusal(&["absent: cannot run"]);
}

#[test]
#[ignore = "for `cargo xtask windows`"]
fn the_layer_stays_loaded_between_instances() {
    let words = application(|| {
        for scenario in ["4.toml", "5.toml", "4.toml"] {
            drop(play(scenario));
            let name = c"VkLayer_SPV_instrument.dll".as_ptr().cast();
            // SAFETY: the name ends with a zero.
            let layer =
                unsafe { windows_sys::Win32::System::LibraryLoader::GetModuleHandleA(name) };
            assert!(!layer.is_null());
        }
    });
    let (project, _registered) = (kernels(), Registered::new());
    Outcome::of(&mut exec(&project, &words))
        .expect_status(1)
        .expect_stderr(&[OVERRUN, "1 error"]);

    let mut alone = project.tool(&words[0]);
    alone
        .env(APPLICATION, "1")
        .env("VK_INSTANCE_LAYERS", "VK_LAYER_SPV_instrument")
        .env("VK_SPV_INSTRUMENT_OUTPUT", project.path("résumé.txt"))
        .env("VK_SPV_INSTRUMENT_COVERAGE", project.path("résumé.lcov"));
    Outcome::of(alone.args(&words[1..])).expect_status(0);
    assert!(project.read_text("résumé.txt").contains(OVERRUN));
    let coverage = project.read_text("résumé.lcov");
    assert_eq!(
        Vec::from_iter(coverage.lines().filter(|line| line.starts_with("DA:"))),
        ["DA:2,4", "DA:2,5", "DA:2,4"]
    );
}

#[test]
#[ignore = "for `cargo xtask windows`"]
fn a_program_may_exit_with_its_instance_alive() {
    let words = application(|| mem::forget(play("5.toml")));
    let (project, _registered) = (kernels(), Registered::new());
    Outcome::of(&mut exec(&project, &words))
        .expect_status(1)
        .expect_stderr(&[OVERRUN, "verdict: failed"]);
}

#[test]
#[ignore = "for `cargo xtask windows`"]
fn a_crash_keeps_the_findings() {
    let words = application(|| {
        let _instance = play("5.toml");
        process::abort();
    });
    let (project, _registered) = (kernels(), Registered::new());
    Outcome::of(&mut exec(&project, &words))
        .expect_stderr(&[OVERRUN, "was ended by exception 0xC0000409"]);
}

#[test]
#[ignore = "for `cargo xtask windows`"]
fn ctrl_c_ends_the_program_and_the_summary_is_written() {
    /// What Windows does by default. Wine exits with 0.
    extern "system" fn end(_: u32) -> i32 {
        process::exit(0xC000_013A_u32 as i32)
    }
    let words = application(|| {
        let _instance = play("4.toml");
        // SAFETY: the handler is a function, and the event goes to this console's processes alone.
        unsafe {
            SetConsoleCtrlHandler(Some(end), 1);
            GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0);
        }
        thread::sleep(Duration::from_secs(60));
    });
    let (project, _registered) = (kernels(), Registered::new());
    // The flag gives it a console of its own.
    Outcome::of(exec(&project, &words).creation_flags(CREATE_NO_WINDOW))
        .expect_status(0xC000_013A_u32 as i32)
        .expect_stderr(&["was ended by Ctrl+C", "verdict: incomplete"]);
}

#[test]
#[ignore = "for `cargo xtask windows`"]
fn a_launcher_that_leaves_its_game_running_is_incomplete() {
    let words = application(|| {
        if env::var_os("GAME").is_some() {
            while fs::exists("4.toml").unwrap() {
                thread::sleep(Duration::from_millis(100));
            }
            return;
        }
        drop(play("4.toml"));
        let mut game = Command::new(env::current_exe().unwrap());
        game.args(env::args().skip(1))
            .env("GAME", "1")
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        drop(game.spawn().unwrap());
    });
    let (project, _registered) = (kernels(), Registered::new());
    // The game would keep a pipe open.
    let report = fs::File::create(project.path("report.txt")).unwrap();
    let status = exec(&project, &words)
        .stdout(Stdio::null())
        .stderr(report)
        .status()
        .unwrap();
    fs::remove_file(project.path("4.toml")).unwrap();
    assert_eq!(status.code(), Some(3));
    assert!(project.read_text("report.txt").contains("is still running"));
}
