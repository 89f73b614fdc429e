//! A call with one `f32` buffer's length and no steps, for a table that is written by hand. `tests/cuda` uses it too.

use tune_runtime::__private::{CompiledCall, Info, Length, Pass, Slot, Stop, Value};
use tune_runtime::{Result, Table};

pub struct EmptyCall(pub &'static Table);

impl CompiledCall for EmptyCall {
    fn table(&self) -> &'static Table {
        self.0
    }
    fn types(&self) -> &'static [&'static str] {
        &[]
    }
    fn length(&self, _: usize) -> Option<Length> {
        Some(Length { elements: 1, element_size: 4 })
    }
    fn key(&self, _: usize) -> Option<i64> {
        None
    }
    fn argument(&self, _: usize) -> Value {
        Value::Int(0)
    }
    fn require(&self, _: usize, _: &[i64], _: &Info) -> Option<bool> {
        None
    }
    fn run(&self, _: &[i64], _: &[Slot], _: &mut Pass) -> Result<(), Stop> {
        Ok(())
    }
}
