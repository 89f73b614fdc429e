//! Finds the right output, and tells whether a configuration gives it. Nothing here times or ranks.
//!
//! | File | Does |
//! |---|---|
//! | `workloads`, `sample_costs` | gives each workload its right output, or leaves it out |
//! | `reference`, `reference_run`, `kept_output` | gets one call's output from whatever serves as the reference |
//! | `right_output`, `tolerance`, `sensitivity` | decides how near to that a candidate must come |
//! | `comparing`, `one_call` | verifies one configuration in one call |
//! | `doubts`, `magnitudes` | decides whether a failure at a probe counts |
//! | `probes`, `drawn`, `shrink` | takes a finalist through its probes, and makes a failing one plain |
//! | `blame` | decides whether failures are faults of configurations or a limit of the kernel |
//! | `survey`, `conditions`, `limits` | finds the calls in which every configuration fails |
//! | `dispute` | finds a default that is wrong while it gives the right output |
//! | `output_summary` | keeps enough of a right output to tell later whether an edit has changed it |
//! | `audit` | does all that for configurations that were chosen earlier |

mod audit;
mod blame;
mod comparing;
mod conditions;
mod dispute;
mod doubts;
mod drawn;
mod kept_output;
mod limits;
mod magnitudes;
mod one_call;
mod output_summary;
mod probes;
mod reference;
mod reference_run;
mod right_output;
mod sample_costs;
mod sensitivity;
mod shrink;
mod survey;
mod tolerance;
mod workloads;

pub use audit::audit_configs;
pub use blame::{Undecided, explain_failures, may_be_a_limit, verify_where_others_fail};
pub use comparing::{judge, verify_config, with_fair_blame};
pub use dispute::poll_disputes;
pub use output_summary::{OutputChange, output_change, summarise_outputs};
pub use probes::{Probed, Stage, bases, probe_edge, reconsider_last_resort, run_probes};
pub use reference::{SolvedWorkload, right_output};
pub use workloads::{Solved, solve_workloads};
