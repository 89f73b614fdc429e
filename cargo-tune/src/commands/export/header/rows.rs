//! The rows that a C program gets. A row is one variant of one configuration, for a device and a workload.

use super::defines::Defines;
use super::text::{Array, Strings, identifier, integer, joined, private};
use tune_core::define_header;
use tune_project::cache::record::Device;
use tune_project::instance::Instance;
use tune_spec::function::{DefineKind, Function};
use tune_spec::types::instance_name;

/// The rows of one function.
pub(super) struct Rows {
    /// What each device launches first at its own workloads. Programs may walk through these.
    winners: Array,
    others: Array,
    pub(super) strings: Strings,
}

/// What all the rows of one instance share.
pub(super) struct Source<'a> {
    instance: &'a Instance,
    defines: Defines,
    /// The program, as an expression in C.
    program: String,
}

/// Where a row is in a device's order.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) device: &'a Device,
    /// `None` for the default configuration.
    pub(super) workload: Option<usize>,
    pub(super) time_ns: u64,
}

impl Rows {
    /// For the function with this name in C.
    pub(super) fn new(name: &str) -> Self {
        let ty = format!("tune_{name}_row");
        let (winners, others) = (Array::new(&ty, format!("{ty}s")), Array::new(&ty, private("rows", name)));
        Self { winners, others, strings: Strings::new(name) }
    }

    pub(super) fn source<'a>(&mut self, instance: &'a Instance) -> Source<'a> {
        let program = self.strings.of(&instance.program(&instance.subject));
        Source { instance, defines: Defines::new(instance), program }
    }

    /// Adds the row with these `constants`, and gives the address of its `about`.
    pub(super) fn add(&mut self, source: &Source, place: Place, constants: &[i64], is_winner: bool) -> String {
        let row = vec![self.initializer(source, place, constants)];
        let array =
            if is_winner || self.winners.position(&row).is_some() { &mut self.winners } else { &mut self.others };
        let at = array.add(row);
        format!("&{}[{at}].about", array.name)
    }

    fn initializer(&mut self, source: &Source, place: Place, constants: &[i64]) -> String {
        let (instance, Place { device, workload, time_ns }) = (source.instance, place);
        let (function, types) = (instance.function(), &instance.types);
        let shown = |at: usize| function.macro_text(at, constants[at], types);
        let compiled_in = (0..constants.len()).filter(|at| function.is_compiled_in(*at));
        let program_constants = define_header(compiled_in.map(|at| (function.constant_name(at), shown(at))));
        let about = [
            device.backend.name(),
            &device.id(),
            &device.label,
            &instance_name(types),
            &workload.map(|at| function.workload_text(&function.workloads[at])).unwrap_or_default(),
            &source.defines.text(instance, constants, &program_constants),
            &function.kernels_for(device.backend).map(|kernels| kernels.options.join(" ")).unwrap_or_default(),
        ];
        let about = joined(about.map(|text| self.strings.of(text)));
        let [before, options] = [program_constants, instance.options(&instance.subject)].map(|it| self.strings.of(&it));
        let field = |at: usize| match function.define_kind(at) {
            _ if function.choices(at).is_some() => format!(", {}", self.strings.of(&shown(at))),
            Some(DefineKind::Float(_)) => format!(", {}", shown(at)),
            _ => format!(", {}", integer(constants[at])),
        };
        let fields = String::from_iter((0..constants.len()).map(field));
        format!("{{{{{about}, {time_ns}u,\n      {{{before}, {}, {options}}}}}{fields}}}", source.program)
    }

    /// The type of a row, and the arrays.
    pub(super) fn definitions(&self, function: &Function, name: &str) -> String {
        let field = |at: usize| {
            let ty = match function.define_kind(at) {
                _ if function.choices(at).is_some() => "const char *",
                Some(DefineKind::Float(_)) => "double ",
                _ => "long long ",
            };
            format!("    {ty}{};\n", identifier(function.constant_name(at)))
        };
        let fields = String::from_iter((0..function.params.len() + function.defines.len()).map(field));
        let ty = format!("typedef struct tune_{name}_row {{\n    tune_about about;\n{fields}}} tune_{name}_row;\n\n");
        [ty, self.strings.definitions.clone(), self.winners.definition(), self.others.definition()].concat()
    }
}
