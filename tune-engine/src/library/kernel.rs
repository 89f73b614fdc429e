//! A kernel, its parameters and its launch.

use super::table::tabulate;
use crate::space::{Point, Space};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tune_spec::expr::Expr;
use tune_spec::function::{Define, Param, ParamKind};
use tune_spec::limits;

/// A kernel to tune, or one whose output is right. It is in the language of the device that it runs on.
///
/// A closure gets the values of the parameters named before it, which must have been declared by then.
/// Mistakes are reported by [`Experiment::tune`](crate::Experiment::tune).
#[derive(Clone, Default)]
#[must_use]
pub struct Kernel {
    pub(super) name: String,
    pub(super) parts: Vec<Part>,
    pub(super) include: Vec<PathBuf>,
    pub(super) options: Vec<String>,
    pub(super) params: Vec<Param>,
    pub(super) defines: Vec<Define>,
    pub(super) geometry: Geometry,
    pub(super) mistake: Option<String>,
    constraints: Vec<Constraint>,
    space: Option<Arc<Space>>,
}

#[derive(Clone)]
pub(super) enum Part {
    File(PathBuf),
    Text(String),
}

/// The sizes of a launch, as in [`tune_spec::plan::Launch`].
#[derive(Clone, Default)]
#[allow(missing_docs)]
pub struct Geometry {
    pub extent: Vec<Expr>,
    pub in_groups: bool,
    pub local: Option<Vec<Expr>>,
    pub shared: Option<Expr>,
}

#[derive(Clone)]
struct Constraint {
    label: String,
    uses: Vec<usize>,
    test: crate::space::Test,
}

impl Kernel {
    /// The kernel called `name` in the source.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Appends a file to the source. What it includes is looked for beside it, and then in the `include` folders.
    pub fn file(mut self, path: impl AsRef<Path>) -> Self {
        self.parts.push(Part::File(path.as_ref().into()));
        self
    }

    /// Appends text to the source.
    pub fn source(mut self, text: &str) -> Self {
        self.parts.push(Part::Text(text.into()));
        self
    }

    /// Adds a folder to look for includes in.
    pub fn include(mut self, folder: impl AsRef<Path>) -> Self {
        self.include.push(folder.as_ref().into());
        self
    }

    /// Adds a flag for the kernel's compiler.
    pub fn option(mut self, flag: &str) -> Self {
        self.options.push(flag.into());
        self
    }

    /// Declares a parameter, which is a macro in the source.
    pub fn param(self, name: &str, values: impl IntoIterator<Item = i64>) -> Self {
        self.attempt(format_args!("the parameter `{name}`"), |kernel| {
            let mut values: Vec<i64> = values.into_iter().take(limits::VALUES + 1).collect();
            if !(1..=limits::VALUES).contains(&values.len()) {
                return Err(format!("it needs from 1 to {} values", limits::VALUES));
            }
            let mut seen = HashSet::new();
            values.retain(|value| seen.insert(*value));
            kernel.params.push(Param {
                name: name.into(),
                values,
                kind: ParamKind::Int,
                condition: None,
                default: None,
            });
            Ok(())
        })
    }

    /// Sets a parameter's value in the default configuration, which is the valid one nearest to these values and
    /// to the middle of the other lists. It is measured first.
    pub fn default_value(self, name: &str, value: i64) -> Self {
        self.attempt(format_args!("`default_value`"), |kernel| {
            let [param] = kernel.find([name])?;
            let position = kernel.params[param].values.iter().position(|known| *known == value);
            kernel.params[param].default = Some(position.ok_or(format!("{value} is not a value of `{name}`"))?);
            Ok(())
        })
    }

    /// Keeps only the configurations that pass `test`. It may be called with values that other constraints rule out.
    pub fn require<const N: usize>(
        self,
        names: [&str; N],
        test: impl Fn([i64; N]) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.attempt(format_args!("`require`"), |kernel| {
            let uses = kernel.find(names)?;
            let values = kernel.reader(uses);
            let (label, test) = (format!("require({names:?}, ..)"), Arc::new(move |at: &[u32]| test(values(at))));
            kernel.constraints.push(Constraint { label, uses: uses.into(), test });
            Ok(())
        })
    }

    /// Sets the number of work-items along one to three sides. Each is rounded up to a multiple of `local`.
    ///
    /// `size` is called now, with each combination that passes the constraints so far on these parameters alone.
    /// So are the closures of `groups`, `local` and `shared`.
    pub fn global<const N: usize, const D: usize>(self, names: [&str; N], size: impl Fn([i64; N]) -> [i64; D]) -> Self {
        self.sized("global", names, size, |geometry, sides| (geometry.extent, geometry.in_groups) = (sides, false))
    }

    /// Sets the number of work-groups, as CUDA's grid does, in the place of `global`.
    pub fn groups<const N: usize, const D: usize>(self, names: [&str; N], size: impl Fn([i64; N]) -> [i64; D]) -> Self {
        self.sized("groups", names, size, |geometry, sides| (geometry.extent, geometry.in_groups) = (sides, true))
    }

    /// Sets the size of a work-group. Without it the back end chooses.
    pub fn local<const N: usize, const D: usize>(self, names: [&str; N], size: impl Fn([i64; N]) -> [i64; D]) -> Self {
        self.sized("local", names, size, |geometry, sides| geometry.local = Some(sides))
    }

    /// Sets the bytes of local memory given at launch: CUDA's dynamic shared memory, or a last `__local` argument.
    pub fn shared<const N: usize>(self, names: [&str; N], bytes: impl Fn([i64; N]) -> i64) -> Self {
        self.sized("shared", names, |values| [bytes(values)], |geometry, mut bytes| geometry.shared = bytes.pop())
    }

    /// Takes the parameters and the launch from another format. `space` has a dimension for each of `params`.
    #[doc(hidden)]
    pub fn described(self, params: Vec<Param>, space: Space, defines: Vec<Define>, geometry: Geometry) -> Self {
        Self { params, space: Some(Arc::new(space)), defines, geometry, ..self }
    }

    fn attempt(mut self, what: std::fmt::Arguments, step: impl FnOnce(&mut Self) -> Result<(), String>) -> Self {
        if self.mistake.is_none() {
            self.mistake = step(&mut self).err().map(|cause| format!("{what}: {cause}"));
        }
        self
    }

    fn find<const N: usize>(&self, names: [&str; N]) -> Result<[usize; N], String> {
        let mut uses = [0; N];
        for (used, name) in uses.iter_mut().zip(names) {
            let found = self.params.iter().position(|param| param.name == name);
            *used = found.ok_or(format!("no parameter `{name}` is declared before it"))?;
        }
        Ok(uses)
    }

    /// Gives the values of `uses`, from the position of every parameter.
    fn reader<const N: usize>(&self, uses: [usize; N]) -> impl Fn(&[u32]) -> [i64; N] + use<N> {
        let lists = uses.map(|param| (param, self.params[param].values.clone()));
        move |at| lists.each_ref().map(|(param, values)| values[at[*param] as usize])
    }

    fn sized<const N: usize, const D: usize>(
        self,
        what: &str,
        names: [&str; N],
        size: impl Fn([i64; N]) -> [i64; D],
        set: impl FnOnce(&mut Geometry, Vec<Expr>),
    ) -> Self {
        const { assert!(1 <= D && D <= 3, "a launch has from one to three sides") };
        self.attempt(format_args!("`{what}`"), |kernel| {
            let uses = kernel.find(names)?;
            let values = kernel.reader(uses);
            let guards: Vec<_> =
                kernel.constraints.iter().filter(|guard| guard.uses.iter().all(|param| uses.contains(param))).collect();
            let guarded = |at: &[u32]| guards.iter().all(|guard| (guard.test)(at)).then(|| size(values(at)));
            let sides = tabulate(&kernel.params, &uses, guarded)?;
            set(&mut kernel.geometry, sides.into());
            Ok(())
        })
    }

    /// The default configuration in `space`, which is this kernel's.
    pub(super) fn default_in(&self, space: &Space) -> Point {
        let wanted = |param: &Param| param.default.unwrap_or((param.values.len() - 1) / 2) as u32;
        let (wanted, mut pinned): (Vec<u32>, _) = (self.params.iter().map(wanted).collect(), self.clone());
        for (param, position) in self.params.iter().enumerate().filter_map(|(at, param)| Some((at, param.default?))) {
            let test = Arc::new(move |at: &[u32]| at[param] as usize == position);
            pinned.constraints.push(Constraint { label: String::new(), uses: vec![param], test });
        }
        // The values that were named give way only if no valid configuration has them all.
        pinned.space().as_deref().unwrap_or(space).nearest(&wanted)
    }

    pub(super) fn space(&self) -> Result<Arc<Space>, String> {
        if let Some(space) = &self.space {
            return Ok(Arc::clone(space));
        }
        let mut builder = Space::builder();
        for param in &self.params {
            builder = builder.dimension(crate::tuner::dimension(param));
        }
        for Constraint { label, uses, test } in self.constraints.iter().cloned() {
            builder = builder.constraint(label, &uses, move |at| test(at));
        }
        builder.build().map(Arc::new).map_err(|cause| cause.to_string())
    }
}
