//! Constants that were tuned after this program was built, for a machine that cannot build it again.

use anyhow::{Context, Result};
use serde_json::Value;
use std::path::Path;

/// Where a benchmark's constants come from.
pub enum Winners {
    /// Calls choose their own constants.
    BuiltIn,
    /// The device's fresh rows for `f32`, from `cargo tune show --json`.
    Listed(Vec<Value>),
}

/// One configuration. A parameter that it has no use for is absent.
pub struct Winner(Value);

/// A call's sizes, by the names of their arguments.
pub type Sizes<'a> = &'a [(&'a str, u32)];

impl Winners {
    /// Those in a file of the device with this id.
    pub fn read(path: &Path, device: &str) -> Result<Self> {
        let parse = || Self::parse(&std::fs::read_to_string(path)?, device);
        parse().with_context(|| format!("cannot read {}", path.display()))
    }

    fn parse(json: &str, device: &str) -> Result<Self> {
        let mut rows: Vec<Value> = serde_json::from_str(json)?;
        let (backend, name) = device.split_once('-').unwrap_or_default();
        rows.retain(|row| {
            let is_f32 = row["type"].as_str().is_some_and(|types| types.split(',').all(|ty| ty == "f32"));
            row["backend"] == backend && row["device"] == name && is_f32 && row["fresh"] == true
        });
        Ok(Self::Listed(rows))
    }

    /// The winner of the workload with these very sizes, or else of a range's region; `None` for the built-in constants.
    pub fn find(&self, function: &str, sizes: Sizes) -> Result<Option<Winner>> {
        let Self::Listed(rows) = self else { return Ok(None) };
        let has_sizes = |row: &&Value| {
            let agrees =
                |(name, size): &(&str, u32)| !row["workload"][name].is_number() || row["workload"][name] == *size;
            row["function"] == function && sizes.iter().all(agrees)
        };
        let row = rows.iter().filter(has_sizes).min_by_key(|row| row["regions"].is_array());
        let row = row.with_context(|| format!("`{function}` has no fresh winner on this device"))?;
        Ok(Some(Winner(in_region(&row["regions"], sizes).unwrap_or(&row["params"]).clone())))
    }
}

/// The winner of the first region that a call is not above on any axis, or else of the last.
fn in_region<'a>(regions: &'a Value, sizes: Sizes) -> Option<&'a Value> {
    let is_within = |region: &&Value| {
        sizes.iter().all(|(name, size)| region["sizes"][name][1].as_u64().is_none_or(|most| u64::from(*size) <= most))
    };
    let regions = regions.as_array()?;
    Some(&regions.iter().find(is_within).or(regions.last())?["params"][0])
}

impl Winner {
    /// A parameter's value.
    pub fn number(&self, name: &str, absent: i64) -> i64 {
        self.0[name].as_i64().unwrap_or(absent)
    }

    /// Whether a `bool` parameter is true.
    pub fn flag(&self, name: &str) -> bool {
        self.0[name] == true
    }
}

/// Makes a function's `Params` of a [`Winner`], given its numeric fields and then its flags.
#[macro_export]
macro_rules! params {
    ($winner:expr, $params:ty: $($number:ident),* $(; $($flag:ident),*)?) => {
        $winner.map(|winner| {
            let mut params = <$params>::default();
            $(params.$number = winner.number(&stringify!($number).to_uppercase(), params.$number);)*
            $($(params.$flag = winner.flag(&stringify!($flag).to_uppercase());)*)?
            params
        })
    };
}

#[test]
fn the_fresh_winner_of_this_device_and_size_is_taken() {
    let row = |device, m, rows, fresh| {
        serde_json::json!({"function": "gemm", "type": "f32,f32", "backend": "cuda", "device": device, "fresh": fresh,
                           "workload": {"m": m}, "params": {"ROWS": rows, "TILED": true}})
    };
    let region = |most, rows| serde_json::json!({"sizes": {"m": [1, most]}, "params": [{"ROWS": rows}]});
    let mut range = row("a-1cu", 4096, 1, true);
    range["workload"]["m"] = "1..=4096".into();
    range["regions"] = [region(64, 2), region(512, 4), region(4096, 8)].into();
    let rows = [range, row("a-1cu", 2048, 16, true), row("a-1cu", 4096, 5, false), row("b-1cu", 4096, 6, true)];
    let winners = Winners::parse(&serde_json::to_string(&rows).unwrap(), "cuda-a-1cu").unwrap();
    let winner = winners.find("gemm", &[("m", 2048)]).unwrap();
    let params = params!(winner, tune_kernels::__bench::GemmParams: rows, depth; tiled).unwrap();
    assert_eq!((params.rows, params.depth, params.tiled), (16, 16, true));
    let rows_at = |size| winners.find("gemm", &[("m", size)]).unwrap().unwrap().number("ROWS", 0);
    assert_eq!([64, 65, 4096, 8192].map(rows_at), [2, 4, 8, 8]);
    assert!(winners.find("axpy", &[("n", 4096)]).is_err());
}
