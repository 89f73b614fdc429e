//! Finds the right output, and tells whether a configuration gives it. Nothing here times or ranks.
//!
//! | File | Does |
//! |---|---|
//! | `workloads`, `sample_costs` | gives each workload its right output, or leaves it out |
//! | `reference`, `reference_run`, `kept_output` | gets one call's output from whatever serves as the reference |
//! | `right_output`, `tolerance`, `sensitivity` | decides how near to that a candidate must come |
//! | `comparing`, `one_call` | verifies one configuration in one call |
//! | `probes` | chooses the calls in which a finalist is verified |
//! | `limits` | finds the call from which every configuration fails |
//! | `output_summary` | keeps enough of a right output to tell later whether an edit has changed it |
//! | `audit` | does all that for configurations that were chosen earlier |

mod audit;
mod comparing;
mod kept_output;
mod limits;
mod one_call;
mod output_summary;
mod probes;
mod reference;
mod reference_run;
mod right_output;
mod sample_costs;
mod sensitivity;
mod tolerance;
mod workloads;

pub use audit::audit_configs;
pub use comparing::{judge, verify_config, with_fair_blame};
pub use limits::{find_limit, is_failure_above, verify_where_others_fail};
pub use output_summary::{OutputChange, output_change, summarise_outputs};
pub use probes::{Probed, probe_edge, run_probes};
pub use reference::{SolvedWorkload, right_output};
pub use workloads::{Solved, solve_workloads};
