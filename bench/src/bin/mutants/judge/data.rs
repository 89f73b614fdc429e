//! Makes what a call's buffers hold, with fresh data for each call.

use anyhow::{Context, anyhow};
use fastrand::Rng;
use std::iter::zip;
use std::sync::Arc;
use std::time::Duration;
use tune_core::Number;
use tune_core::tuning::{Access, Value};
use tune_engine::host::{Host, HostRole};
use tune_engine::journal::Home;
use tune_engine::problem::{BufferLayout, Bytes, Case, Interval, Problem};
use tune_project::instance::Instance;
use tune_project::problem::FunctionProblem;
use tune_spec::eval::Env;
use tune_spec::function::Fill;

/// The numbers in a pool of random ones. It is a prime, so that an index which wraps round finds other data.
const POOL: usize = 200_003;
/// Data that nothing is said about comes in these magnitudes.
const SCALES: [f64; 4] = [1.0, 1.0, 100.0, 0.01];

/// Gives each call a run of elements from a random place in a pool, which is far quicker than drawing them.
pub struct Data<'a> {
    instance: &'a Instance,
    problem: &'a FunctionProblem<'a>,
    /// For each buffer, its pools: one, or one for each of the `SCALES`. It has none if its fill is computed.
    pools: Vec<Vec<Arc<Bytes>>>,
    rng: Rng,
}

impl<'a> Data<'a> {
    /// `home` is where a `setup` is compiled. Its pools are what it makes for the first workload.
    pub fn new(instance: &'a Instance, problem: &'a FunctionProblem<'a>, home: &Home) -> anyhow::Result<Self> {
        let (case, mut rng) = (problem.workload_case(0), Rng::with_seed(4));
        let mut pools = Vec::new();
        if problem.host_function(HostRole::Setup).is_some() {
            pools.extend(stated(problem, &case, home)?.into_iter().map(|pool| vec![pool]));
            return Ok(Self { instance, problem, pools, rng });
        }
        let env = Env { args: &case.arguments, instance: &instance.types, ..Env::default() };
        for ((_, buffer), BufferLayout { number, width, .. }) in
            zip(instance.function().buffers(), layouts(problem, &case)?)
        {
            let mut pool = |low, high, includes_high| {
                let interval = Interval { low, high, includes_high };
                Arc::new(Bytes::random(number, POOL * width * number.size(), interval, rng.u64(..)))
            };
            pools.push(match &buffer.fill {
                None => SCALES.map(|scale| pool(Value::Float(-scale), Value::Float(scale), false)).into(),
                Some(Fill::Range(low, high, includes_high)) => {
                    let (low, high) = env.eval(low).ok().zip(env.eval(high).ok()).context("a fill overflows")?;
                    vec![pool(low, high, *includes_high)]
                }
                Some(_) => Vec::new(),
            });
        }
        Ok(Self { instance, problem, pools, rng })
    }

    /// What each buffer holds before a call. Those that are only written have nothing.
    pub fn draw(&mut self, case: &Case, layouts: &[BufferLayout]) -> anyhow::Result<Vec<Vec<u8>>> {
        let (scale, mut all) = (self.rng.usize(..SCALES.len()), Vec::new());
        for (position, (pools, layout)) in zip(&self.pools, layouts).enumerate() {
            all.push(match pools.get(scale).or(pools.first()) {
                _ if layout.access == Access::Out => Vec::new(),
                Some(pool) => run_from(pool.bytes(), layout.element_bytes(), layout.bytes(), &mut self.rng),
                None => contents(self.problem, case)?[position].bytes().into(),
            });
        }
        if self.instance.function().name == "spmv" {
            [all[0], all[1]] = compressed_rows(layouts[0].len - 1, layouts[1].len, &mut self.rng);
        }
        Ok(all)
    }
}

pub fn layouts(problem: &FunctionProblem, case: &Case) -> anyhow::Result<Vec<BufferLayout>> {
    problem.buffers(case).map_err(|error| anyhow!("{error:?}"))
}

fn contents(problem: &FunctionProblem, case: &Case) -> anyhow::Result<Vec<Arc<Bytes>>> {
    let all = problem.contents(case, &|| false).map_err(|error| anyhow!("{error:?}"))?;
    Ok(all.into_iter().map(|one| one.initial).collect())
}

/// The very data that a workload is tuned with.
pub fn stated(problem: &FunctionProblem, case: &Case, home: &Home) -> anyhow::Result<Vec<Arc<Bytes>>> {
    let mut buffers = contents(problem, case)?;
    let Some(setup) = problem.host_function(HostRole::Setup) else { return Ok(buffers) };
    for (buffer, layout) in zip(&mut buffers, layouts(problem, case)?).filter(|(_, it)| it.access == Access::Out) {
        *buffer = Arc::new(Bytes::zeroed(layout.bytes()));
    }
    let host = Host { home, limit: Duration::from_secs(600), should_stop: &|| false };
    Ok(setup.run(case, &buffers, host).map_err(|error| anyhow!(error.detail))?.buffers)
}

/// `bytes` from a random element of `pool` on, going round an odd number of its elements.
pub fn run_from(pool: &[u8], element: usize, bytes: usize, rng: &mut Rng) -> Vec<u8> {
    let len = (pool.len() / element - 1) | 1;
    let (mut run, mut start) = (Vec::with_capacity(bytes), rng.usize(..len) * element);
    while run.len() < bytes {
        run.extend_from_slice(&pool[start..(len * element).min(start + bytes - run.len())]);
        start = 0;
    }
    run
}

/// The `starts` and `columns` of a random sparse matrix, which meet the terms of the example's `unsafe fn`.
fn compressed_rows(rows: usize, entries: usize, rng: &mut Rng) -> [Vec<u8>; 2] {
    let mut starts = Vec::from_iter((0..rows).map(|_| rng.u32(..=entries as u32)).chain([0]));
    starts.sort_unstable();
    let columns = Vec::from_iter((0..entries).map(|_| rng.u32(..rows.max(1) as u32)));
    [starts, columns].map(|indices| Bytes::copied(&indices).bytes().into())
}

/// What memory holds that a kernel has no business reading: NaN, or finite numbers that differ from place to place.
pub struct Junk {
    finite: Vec<(Number, Bytes)>,
    rng: Rng,
}

impl Junk {
    pub fn new() -> Self {
        Self { finite: Vec::new(), rng: Rng::with_seed(5) }
    }

    pub fn draw(&mut self, number: Number, bytes: usize) -> Vec<u8> {
        if self.rng.u8(..4) == 0 {
            return vec![0xff; bytes];
        }
        let known = self.finite.iter().position(|(known, _)| *known == number).unwrap_or_else(|| {
            let interval = Interval { low: Value::Int(2), high: Value::Int(120), includes_high: false };
            self.finite.push((number, Bytes::random(number, POOL * number.size(), interval, 6)));
            self.finite.len() - 1
        });
        run_from(self.finite[known].1.bytes(), number.size(), bytes, &mut self.rng)
    }
}
