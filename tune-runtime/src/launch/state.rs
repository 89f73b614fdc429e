//! What the launches on one queue share.

use super::call::CompiledCall;
use super::choose::Chooser;
use super::report::Log;
use super::scratch::Scratch;
use super::table::{Table, TargetId};
use crate::{Device, Error, ErrorKind, Result};
use std::ptr::from_ref;

#[derive(Default)]
pub struct State {
    pub choosers: Choosers,
    pub scratch: Scratch,
    pub log: Log,
}

/// A chooser for each target that has been called.
#[derive(Default)]
pub struct Choosers {
    all: Vec<Chooser>,
    /// Positions there, in the order of the addresses of a call's table and of its types' names. Equal lists of names need
    /// not share an address, so several may lead to one chooser.
    positions: Vec<((usize, usize), usize)>,
}

impl Choosers {
    /// The chooser for the call's function and types on this device.
    #[inline]
    pub fn get(&mut self, device: &Device, call: &(impl CompiledCall + ?Sized)) -> Result<&mut Chooser> {
        let (table, types) = (call.table(), call.types());
        let addresses = (from_ref(table).addr(), types.as_ptr().addr());
        let position = match self.positions.binary_search_by_key(&addresses, |(addresses, _)| *addresses) {
            Ok(found) => self.positions[found].1,
            Err(place) => {
                let position = self.find_or_add(device, table, types)?;
                self.positions.insert(place, (addresses, position));
                position
            }
        };
        Ok(&mut self.all[position])
    }

    #[cold]
    fn find_or_add(&mut self, device: &Device, table: &'static Table, types: &[&str]) -> Result<usize> {
        let backend = device.backend();
        let Some(target) = table.targets.iter().find(|target| target.backend == backend && target.types == types)
        else {
            let name = table.function.label(types);
            let help = format!("open a device of another back end, or add `{backend} = \"..\"`");
            let message = format!("`{name}` has no kernel for {backend}\nhelp: {help}");
            return Err(Error::new(ErrorKind::NoConfiguration, message));
        };
        let id = TargetId::new(&table.function, target);
        let is_known = |known: &Chooser| TargetId::new(known.candidates.function, known.candidates.target) == id;
        Ok(self.all.iter().position(is_known).unwrap_or_else(|| {
            self.all.push(Chooser::new(device, &table.function, target));
            self.all.len() - 1
        }))
    }
}
