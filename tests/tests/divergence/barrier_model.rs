//! Random kernels, whose barriers a model follows for each invocation.

use std::fmt::Write;

use spv_instrument_tests::{Build, DriverBug, Project, free_of, require};

use crate::{DISPATCH, OUT, kernel};

const SIZE: u32 = 24;
const VARIANTS: u32 = 6;

/// It holds for the invocations whose bit is set in one word of `masks`, shifted by the loop's round.
#[derive(Clone, Copy)]
struct Condition(usize);

enum Statement {
    Barrier,
    Work,
    If(Condition, Vec<Statement>, Vec<Statement>),
    /// Two rounds.
    Loop(Vec<Statement>),
    Leave(Condition, Way),
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Break,
    Continue,
    Return,
}

struct Generator {
    random: fastrand::Rng,
    conditions: usize,
    /// The one way out that this kernel uses.
    way: Way,
}

impl Generator {
    fn block(&mut self, depth: u32, in_loop: bool) -> Vec<Statement> {
        Vec::from_iter((0..self.random.u32(1..4)).map(|_| {
            let condition = Condition(self.conditions);
            match self.random.u32(..if depth < 3 { 9 } else { 5 }) {
                0 | 1 => Statement::Barrier,
                2 | 3 if in_loop || self.way == Way::Return => {
                    self.conditions += 1;
                    Statement::Leave(condition, self.way)
                }
                5 | 6 => {
                    self.conditions += 1;
                    Statement::If(
                        condition,
                        self.block(depth + 1, in_loop),
                        self.block(depth + 2, in_loop),
                    )
                }
                7 | 8 => Statement::Loop(self.block(depth + 1, true)),
                _ => Statement::Work,
            }
        }))
    }
}

fn write(block: &[Statement], depth: u32, text: &mut String) {
    let test = |Condition(number): &Condition| {
        format!("if ((masks[{number}] >> (id + round{depth}) & 1) != 0)")
    };
    for statement in block {
        match statement {
            Statement::Barrier => *text += "barrier();\n",
            Statement::Work => *text += "result[id]++;\n",
            Statement::If(condition, then, otherwise) => {
                _ = writeln!(text, "{} {{", test(condition));
                write(then, depth, text);
                *text += "} else {\n";
                write(otherwise, depth, text);
                *text += "}\n";
            }
            Statement::Loop(body) => {
                _ = writeln!(
                    text,
                    "for (uint round{0} = 0; round{0} < n; round{0}++) {{",
                    depth + 1
                );
                write(body, depth + 1, text);
                *text += "}\n";
            }
            Statement::Leave(condition, way) => {
                _ = writeln!(
                    text,
                    "{} {};",
                    test(condition),
                    ["break", "continue", "return"][*way as usize]
                )
            }
        }
    }
}

/// What one invocation does. A barrier is told by its place and the rounds of the loops around it.
#[derive(Default)]
struct Trace {
    barriers: Vec<(*const Statement, Vec<u32>)>,
    rounds: Vec<u32>,
    work: u32,
}

impl Trace {
    fn run(&mut self, block: &[Statement], masks: &[u32], id: u32) -> Result<(), Way> {
        for statement in block {
            let holds = |Condition(number): &Condition| {
                masks[*number] >> (id + self.rounds.last().unwrap_or(&0)) & 1 != 0
            };
            match statement {
                Statement::Barrier => self.barriers.push((statement, self.rounds.clone())),
                Statement::Work => self.work += 1,
                Statement::If(condition, then, otherwise) => {
                    self.run(if holds(condition) { then } else { otherwise }, masks, id)?
                }
                Statement::Loop(body) => {
                    for round in 0..2 {
                        self.rounds.push(round);
                        let ending = self.run(body, masks, id);
                        self.rounds.pop();
                        match ending {
                            Err(Way::Break) => break,
                            Err(Way::Return) => return ending,
                            _ => {}
                        }
                    }
                }
                Statement::Leave(condition, way) if holds(condition) => return Err(*way),
                Statement::Leave(..) => {}
            }
        }
        Ok(())
    }
}

#[test]
fn findings_and_results_agree_with_the_model() {
    require!(free_of(DriverBug::EarlyWorkgroupEnd));
    let (project, mut counts, mut missed) = (Project::new(), [0; 2], 0);
    for seed in 0..std::env::var("SEEDS").map_or(18, |seeds| seeds.parse().unwrap()) {
        let way = [Way::Return, Way::Break, Way::Continue][seed as usize % 3];
        let mut generator = Generator {
            random: fastrand::Rng::with_seed(seed),
            conditions: 0,
            way,
        };
        let mut program = generator.block(0, false);
        program.extend(generator.block(0, false));
        let mut code = "layout(binding = 1) readonly buffer Masks { uint masks[]; };\nvoid main() { uint round0 = 0;\n".to_owned();
        write(&program, 0, &mut code);
        let source = format!("#version 460\n{}", kernel(SIZE, &(code + "}")));
        project.glsl_as(
            [Build::Lines, Build::Optimised][seed as usize / 3 % 2],
            "a.comp",
            &source,
        );

        let (mut scenario, mut expected) = ((String::new(), String::new()), Vec::new());
        for variant in 0..VARIANTS {
            let random = &mut generator.random;
            let mut mask = || [0, 0, 0, !0, !0, 0xff, random.u32(..)][random.usize(..7)];
            let masks = Vec::from_iter((0..=generator.conditions).map(|_| mask()));
            let traces = Vec::from_iter((0..SIZE).map(|id| {
                let mut trace = Trace::default();
                _ = trace.run(&program, &masks, id);
                trace
            }));
            let diverges = traces
                .iter()
                .any(|trace| trace.barriers != traces[0].barriers);
            counts[usize::from(diverges)] += 1;
            expected.extend(diverges.then_some(u64::from(variant)));
            let name = format!("out{variant}");
            _ = writeln!(
                scenario.0,
                "{}\nbuffers.masks{variant}.u32 = {masks:?}",
                OUT.replace("out", &name)
            );
            let step = DISPATCH.replace(
                "'out' }",
                &format!("'{name}' }}, {{ binding = 1, buffer = 'masks{variant}' }}"),
            );
            _ = writeln!(
                scenario.1,
                "[[step]]\nshaders = ['a.comp.spv']\n{step}\npush_constants = {{ u32 = 2 }}"
            );
            if !diverges {
                _ = writeln!(
                    scenario.1,
                    "expect = {{ buffer = '{name}', u32 = {:?} }}",
                    Vec::from_iter(traces.iter().map(|trace| trace.work))
                );
            }
        }
        let outcome = project.run_scenario(&format!("{}{}", scenario.0, scenario.1));
        let mut found = Vec::from_iter(
            outcome
                .findings()
                .iter()
                .map(|finding| finding["command"]["index"].as_u64().unwrap()),
        );
        found.dedup();
        // After a return that none took, a second parting is found only if its leavers run ahead.
        let is_right = found == expected
            || way == Way::Return
                && free_of(DriverBug::UntakenBarrier).is_err()
                && found.iter().all(|step| expected.contains(step));
        missed += expected.len().saturating_sub(found.len());
        assert!(
            is_right && outcome.of_kind("failure").is_empty(),
            "seed {seed}: expected {expected:?} of\n{source}\n{}\n{outcome}",
            scenario.0
        );
    }
    assert!(counts.iter().all(|&count| count >= 15), "{counts:?}");
    assert!(20 * missed <= counts[1], "{missed} missed of {counts:?}");
}
