//! Workloads that come from a recording of a program, and not from the attribute.
//!
//! They change what a launch must evaluate to find its row, so the macro needs them too. The build script hands it
//! their texts in an environment variable, and both add them to the function here.

use crate::function::{Function, Origin, Workload};

/// It is no space, which Cargo would trim.
const END_OF_TEXT: char = '\u{1f}';

impl Function {
    /// The variable that has the texts of this function's recorded workloads. It must not have been given any yet.
    pub fn recorded_variable(&self) -> String {
        format!("{}_RECORDED", self.table_variable())
    }

    /// Adds workloads, apart from those that it has.
    pub fn add_recorded(&mut self, recorded: impl IntoIterator<Item = Workload>) {
        for workload in recorded {
            if !self.workloads.iter().any(|known| known.is_same_as(&workload)) {
                self.workloads.push(Workload { origin: Origin::Recording, ..workload });
            }
        }
        self.tie_breakers = self.find_tie_breakers();
    }

    /// The function as one instance is tuned: for those of its workloads that are among the `recorded`, and if it
    /// `keeps_declared`, for the attribute's. The rest are set aside.
    pub fn narrowed(&self, recorded: &[&Workload], keeps_declared: bool) -> Self {
        let mut narrowed = Self { workloads: Vec::new(), set_aside: Vec::new(), ..self.clone() };
        for workload in &self.workloads {
            match (workload.origin, recorded.iter().any(|one| one.is_same_as(workload))) {
                (Origin::Attribute, true) => {
                    narrowed.workloads.push(Workload { origin: Origin::Both, ..workload.clone() })
                }
                (Origin::Attribute, false) if keeps_declared => narrowed.workloads.push(workload.clone()),
                (_, true) => narrowed.workloads.push(workload.clone()),
                (_, false) => narrowed.set_aside.push(workload.clone()),
            }
        }
        narrowed
    }
}

impl Workload {
    /// Whether the two are one call. A recording has no data, so a workload that has files stands for it too.
    pub fn is_same_as(&self, other: &Self) -> bool {
        (&self.values, &self.range, &self.uncached) == (&other.values, &other.range, &other.uncached)
    }
}

/// A recorded workload's text on one line, in which form it is both parsed and handed on.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// The value of the variable, from the [one-line](one_line) texts of a function's recorded workloads.
pub fn join(texts: &[String]) -> String {
    texts.iter().map(|text| format!("{text}{END_OF_TEXT}")).collect()
}

/// The texts that were [joined](join).
pub fn split(value: &str) -> impl Iterator<Item = &str> {
    value.split_terminator(END_OF_TEXT)
}
