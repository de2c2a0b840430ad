//! Runs a part of a test as a program of its own: this executable, asked for that one test.

use std::path::PathBuf;
use std::process::{self, Command};
use std::sync::LazyLock;
use std::{env, fs, thread};

use ash::vk;
use serde_json::{Value, json};
use spv_instrument_tests::{Outcome, Project, build_dir, repository, this_executable};

const VARIANT: &str = "LAYER_TEST_VARIANT";

/// Set where the driver runs nothing. A test then ends with its application's first run.
pub const RECORD_ONLY: &str = "LAYER_TEST_RECORD_ONLY";
/// What it prints if the layer checked a pipeline.
pub const RECORDED: &str = "recorded with checks";

/// The words that go before a program for such a driver.
pub fn launcher() -> Vec<String> {
    let words = env::var("SPV_INSTRUMENT_TEST_LAUNCHER");
    words.map_or(Vec::new(), |words| serde_json::from_str(&words).unwrap())
}

/// In the application: what the test asked of this run.
pub fn variant() -> String {
    env::var(VARIANT).unwrap()
}

/// In the application: makes the driver's call of `name` after the next `skip` give `result`.
pub fn fail_call(name: &str, skip: u32, result: vk::Result) {
    unsafe { env::set_var("FAULT", format!("{name}:{skip}:{}", result.as_raw())) };
}

pub struct App {
    pub project: Project,
    variables: Vec<(String, String)>,
}

impl App {
    /// In the application's process this runs `main` and exits. Vulkan calls are allowed in it.
    pub fn new(main: impl FnOnce()) -> Self {
        if env::var_os(VARIANT).is_some() {
            main();
            process::exit(0);
        }
        Self {
            project: Project::new(),
            variables: Vec::new(),
        }
    }

    pub fn env(mut self, name: &str, value: impl ToString) -> Self {
        self.variables.push((name.to_owned(), value.to_string()));
        self
    }

    /// The application's command line.
    pub fn words(&self) -> [String; 5] {
        let test = thread::current().name().unwrap().to_owned();
        let program = this_executable().display().to_string();
        [
            program,
            "--exact".into(),
            test,
            "--nocapture".into(),
            "--quiet".into(),
        ]
    }

    /// Gives `command` the application's environment.
    pub fn prepare<'a>(&self, command: &'a mut Command, variant: &str) -> &'a mut Command {
        let inherited = env::var_os("VK_ADD_LAYER_PATH").unwrap_or_default();
        // Processes that each run one test would build it over one another.
        let faulty = env::var_os(RECORD_ONLY)
            .is_none()
            .then(|| FAULTY_LAYER.clone());
        let folders = env::split_paths(&inherited).chain(faulty);
        command
            .env(VARIANT, variant)
            .env("VK_ADD_LAYER_PATH", env::join_paths(folders).unwrap())
            .env("VK_KHRONOS_VALIDATION_VALIDATE_SYNC", "1")
            .env(
                "VK_KHRONOS_VALIDATION_DEBUG_ACTION",
                "VK_DBG_LAYER_ACTION_IGNORE",
            )
            .envs(self.variables.iter().cloned())
    }

    #[track_caller]
    pub fn exec(&self) -> Report {
        self.exec_as("", &[])
    }

    /// Runs it under `exec`, which must end as the findings say.
    #[track_caller]
    pub fn exec_as(&self, variant: &str, options: &[&str]) -> Report {
        let report = self.try_exec(variant, options);
        assert!(
            !report.outcome.stderr.contains("panicked"),
            "{}",
            report.outcome
        );
        let summary = report.summary();
        let (status, verdict) = match (summary["errors"] != 0, summary["gaps"].is_array()) {
            (true, _) => (1, "failed"),
            (false, true) => (3, "incomplete"),
            (false, false) => (0, "passed"),
        };
        report.outcome.expect_status(status);
        assert_eq!(summary["verdict"], verdict, "{}", report.outcome);
        let unchecked =
            ["pipelines_unchecked", "commands_unchecked"].map(|name| summary[name] != 0);
        assert!(
            status != 3 || unchecked.contains(&true),
            "{}",
            report.outcome
        );
        report
    }

    #[track_caller]
    pub fn try_exec(&self, variant: &str, options: &[&str]) -> Report {
        let mut command = self.project.command();
        command
            .args(["exec", "--format=json", "--output=report.json"])
            .args(options)
            .arg("--");
        let outcome = Outcome::of(
            self.prepare(&mut command, variant)
                .args(launcher())
                .args(self.words()),
        );
        let report = Report::new(outcome, &self.project.read_text("report.json"));
        if env::var_os(RECORD_ONLY).is_some() {
            self.end_recording(&report);
        }
        report
    }

    /// The application's own assertions on its results fail, with the status of a panic.
    fn end_recording(&self, report: &Report) -> ! {
        let Outcome { status, stderr, .. } = &report.outcome;
        let has_fault = [
            "the Khronos layer says",
            "the driver refused",
            "a bug in spv-instrument",
        ]
        .iter()
        .any(|text| stderr.contains(text));
        assert!(
            matches!(status, Some(0 | 1 | 3 | 101)) && !has_fault,
            "{}",
            report.outcome
        );
        if report.summary()["pipelines_checked"] != 0 {
            println!("{RECORDED}");
        }
        fs::remove_dir_all(self.project.dir()).unwrap();
        process::exit(0);
    }

    /// Runs it with no help from `exec`: with the layer from the build folder, or with none.
    #[track_caller]
    pub fn run(&self, variant: &str, layered: bool) -> Outcome {
        if env::var_os(RECORD_ONLY).is_some() {
            self.try_exec(variant, &[]);
        }
        let [program, arguments @ ..] = self.words();
        let mut command = self.project.tool(program);
        self.prepare(&mut command, variant).args(arguments);
        if layered {
            let folders = command
                .get_envs()
                .find(|(name, _)| *name == "VK_ADD_LAYER_PATH");
            let folders = env::split_paths(folders.unwrap().1.unwrap()).chain([build_dir().into()]);
            let folders = env::join_paths(folders).unwrap();
            command
                .env("VK_ADD_LAYER_PATH", folders)
                .env("VK_INSTANCE_LAYERS", "VK_LAYER_SPV_instrument");
        }
        Outcome::of(&mut command)
    }
}

/// The folder of the layer that [`fail_call`] needs.
static FAULTY_LAYER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("faulty-layer");
    let library = folder.join(format!("faulty{}", env::consts::DLL_SUFFIX));
    let source = repository().join("tests/data/layer/faulty_layer.rs");
    fs::create_dir_all(&folder).unwrap();
    let mut rustc = Command::new("rustc");
    rustc
        .args(["--edition=2021", "--crate-type=cdylib", "-o"])
        .args([&library, &source]);
    Outcome::of(&mut rustc).expect_status(0);
    let manifest = json!({ "file_format_version": "1.0.0", "layer": {
        "name": "VK_LAYER_TEST_faulty", "type": "GLOBAL", "library_path": library,
        "api_version": "1.4.0", "implementation_version": "1", "description": "Fails on demand",
    }});
    fs::write(folder.join("faulty.json"), manifest.to_string()).unwrap();
    folder
});

/// A report in JSON, with the streams of the run that made it.
pub struct Report {
    pub outcome: Outcome,
    lines: Vec<Value>,
}

impl Report {
    pub fn new(mut outcome: Outcome, json: &str) -> Self {
        // So that a failed assertion shows the start of the report.
        outcome
            .stderr
            .extend(json.lines().take(40).flat_map(|line| ["\n", line]));
        let lines = json
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect();
        Self { outcome, lines }
    }

    fn of_kind(&self, kind: &str) -> Vec<&Value> {
        self.lines
            .iter()
            .filter(|line| line["kind"] == kind)
            .collect()
    }

    pub fn findings(&self) -> Vec<&Value> {
        self.of_kind("finding")
    }

    #[track_caller]
    pub fn summary(&self) -> &Value {
        let summaries = self.of_kind("summary");
        assert_eq!(summaries.len(), 1, "{}", self.outcome);
        summaries[0]
    }

    /// The findings must have these values at this JSON pointer, in this order.
    #[track_caller]
    pub fn expect(&self, pointer: &str, expected: Value) -> &Self {
        let found = self
            .findings()
            .into_iter()
            .map(|finding| finding.pointer(pointer).cloned());
        let found: Value = found.map(Option::unwrap_or_default).collect();
        assert_eq!(found, expected, "{pointer} in {}", self.outcome);
        self
    }

    /// There must be one notice with each of `texts`, in this order, and no other.
    #[track_caller]
    pub fn expect_notices(&self, texts: &[&str]) -> &Self {
        let notices = self.of_kind("notice");
        let says =
            |(notice, text): (&&Value, &&str)| notice["message"].as_str().unwrap().contains(text);
        let agrees = notices.len() == texts.len() && notices.iter().zip(texts).all(says);
        assert!(agrees, "expected notices {texts:?}, got {}", self.outcome);
        self
    }

    /// The run must be incomplete, for just these reasons.
    #[track_caller]
    pub fn expect_gaps(&self, gaps: &[&str]) -> &Self {
        let found = (&self.summary()["verdict"], &self.summary()["gaps"]);
        assert_eq!(
            found,
            (&json!("incomplete"), &json!(gaps)),
            "{}",
            self.outcome
        );
        self
    }

    #[track_caller]
    pub fn expect_pipelines(&self, checked: u64, unchecked: u64) -> &Self {
        let counts =
            ["pipelines_checked", "pipelines_unchecked"].map(|name| self.summary()[name].as_u64());
        assert_eq!(counts, [Some(checked), Some(unchecked)], "{}", self.outcome);
        self
    }
}
