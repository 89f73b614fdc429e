//! Verifying in drawn calls: what it catches, what it lets pass, and what becomes of calls that every configuration fails.

mod caught;
mod checks;
mod default;
mod given;
mod limits;
mod reach;
mod views;

use tune_tests::{Outcome, Project, samples::WAIT};

/// The arguments that most functions here end in.
const X_AND_Y: &str = "#[len(n)] x: &Buffer<f32>, #[len(n)] #[out] y: &mut Buffer<f32>";
/// Their like in a kernel.
const POINTERS: &str = "__global const float *x, __global float *y";

/// A launch function and its kernel. `FORM` 0 is the default and is slow, so that 1 wins unless it is rejected.
struct Function {
    name: &'static str,
    options: String,
    qualifier: &'static str,
    arguments: String,
    parameters: String,
    launch: String,
    body: &'static str,
}

impl Function {
    /// One of `n`, `x` and `y`. In the kernel's `body`, `i` is a work-item's index, which may be past `n`.
    fn new(name: &'static str, body: &'static str) -> Self {
        Self {
            name,
            options: "params(FORM = [0, 1]), default(FORM = 0), workload(n = 1024)".into(),
            qualifier: "",
            arguments: format!("n: u32, {X_AND_Y}"),
            parameters: format!("uint n, {POINTERS}"),
            launch: "k(n, x, y), global = n, local = 16".into(),
            body,
        }
    }

    /// Adds an argument after `n`, as the workload, the function, the launch and the kernel have it.
    fn taking(self, [value, argument, operand, parameter]: [&str; 4]) -> Self {
        Self {
            options: self.options.replace("n = 1024", &format!("n = 1024, {value}")),
            arguments: self.arguments.replacen("n: u32", &format!("n: u32, {argument}"), 1),
            launch: self.launch.replacen("k(n", &format!("k(n, {operand}"), 1),
            parameters: self.parameters.replacen("uint n", &format!("uint n, {parameter}"), 1),
            ..self
        }
    }

    /// Replaces text in the attribute, the arguments, the launch and the kernel's parameters.
    #[track_caller]
    fn with(mut self, old: &str, new: &str) -> Self {
        let parts = [&mut self.options, &mut self.arguments, &mut self.launch, &mut self.parameters];
        assert!(parts.iter().any(|part| part.contains(old)), "no `{old}` in {}", self.name);
        parts.into_iter().for_each(|part| *part = part.replace(old, new));
        self
    }

    fn and(self, option: &str) -> Self {
        Self { options: format!("{}, {option}", self.options), ..self }
    }

    fn text(&self) -> String {
        let Self { name, options, qualifier, arguments, parameters, launch, body } = self;
        let kernel = format!(
            "{WAIT}{TYPES}__kernel void k({parameters}) {{ int i = get_global_id(0); WAIT(FORM ? 0 : 8) {body} }}"
        );
        format!(
            "#[tunable(opencl = source({kernel:?}), {options})]
             {qualifier} fn {name}(queue: &Queue, {arguments}) -> Result<()> {{ unsafe {{ launch!({launch}) }} }}\n"
        )
    }
}

const TYPES: &str = "typedef struct { float gain; int flip; } Settings;\n";

/// A package of these functions, and `rest` after them.
fn package(name: &str, functions: &[Function], rest: &str) -> Project {
    let start = "#![allow(dead_code)]
        use tune_runtime::{Buffer, Element, Queue, Result, tunable};
        #[derive(Clone, Copy, Element)] #[repr(C)] struct Settings { gain: f32, flip: i32 }\n";
    let project = Project::new(name);
    project.write("src/main.rs", [start, &String::from_iter(functions.iter().map(Function::text)), rest].concat());
    project
}

/// The `FORM` of a function's winner.
#[track_caller]
fn winning_form(winners: &[serde_json::Value], name: &str) -> i64 {
    winners.iter().find(|one| one["function"] == name).unwrap()["params"]["FORM"].as_i64().unwrap()
}

/// The lines of what a command said that have all of `parts`.
fn count_lines(outcome: &Outcome, parts: &[&str]) -> usize {
    outcome.text().lines().filter(|line| parts.iter().all(|part| line.contains(part))).count()
}
