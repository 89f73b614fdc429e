//! Why the simulator can be trusted: it computes what CUDA's manuals say, and catches what a GPU would punish.

mod arithmetic;
mod calls;
mod cooperation;
mod faults;
mod graphs;
mod grids;
mod memory;
mod streams;
