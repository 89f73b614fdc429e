//! Every threshold by which the tuner decides, each with its reason. A name that ends in `_NS` is of nanoseconds.

use std::ops::RangeInclusive;
use std::time::Duration;

// Workers and memory

/// More workers than this only wait for the device.
pub const MOST_WORKERS: usize = 12;
/// Compilers inside drivers leak, so a worker is replaced after this many compilations.
pub const COMPILATIONS_PER_WORKER: u32 = 200;
/// The share of each memory that is planned for. The rest is for probes, scratch buffers and other programs.
pub const USABLE_MEMORY: f64 = 0.75;
/// The host's bytes that a worker takes before it has any case, which are mostly the driver's compiler.
pub const IDLE_WORKER_ON_HOST: u64 = 256 << 20;
/// A GPU's bytes that a worker takes before it has any case: its context, and the buffer that flushes the cache.
pub const IDLE_WORKER_ON_GPU: u64 = 512 << 20;

// Time-outs

/// How long a worker may take to open a device or take data, which a busy cluster can make very slow.
pub const SETUP_TIMEOUT: Duration = Duration::from_secs(600);
/// How long a step may take when no earlier one tells what to expect.
pub const FIRST_TIMEOUT: Duration = Duration::from_secs(90);
/// A candidate that takes this many times as long as the reference did, to compile and to run, cannot be of use.
pub const TIMEOUT_FACTOR: u32 = 10;
/// What is added to each time-out, as the reference is often far simpler to compile.
pub const TIMEOUT_SLACK: Duration = Duration::from_secs(10);

// Time limits

/// However short the limit, this long is allowed for finding one configuration that is right.
pub const GRACE: Duration = Duration::from_secs(20);
/// The most of a limit that the finals reserve beyond verifying each winner. Past that, searching gains more.
pub const MOST_FOR_FINALS: f64 = 0.25;
/// The search gets this share of a limit however much the finals need, or there would be nothing to choose among.
pub const LEAST_FOR_SEARCH: f64 = 0.25;
/// No step of a race begins after this many times the limit, which leaves time to verify its winner.
pub const RACING_ENDS: f64 = 1.1;
/// No step begins after this many times the limit, plus the time that verifying a first configuration took. Users are
/// promised 1.2, and the tuner's own work needs the rest.
pub const VERIFYING_ENDS: f64 = 1.15;

// Foreseeing costs

/// A run that took less by the host's clock may have spent it all waiting for a core.
pub const TELLING_WALL: Duration = Duration::from_millis(100);
/// A run on the device says little of its growth until it is this long, and no interruption explains one that is.
pub const TELLING_RUN: Duration = Duration::from_millis(20);
/// Fixed costs hide the speed of making a case's data if it has fewer bytes than this.
pub const TELLING_BYTES: u64 = 64 << 10;

// The right output

/// The configurations to look through for one that the device allows, where the default cannot serve as the reference.
pub const STAND_INS: usize = 500;
/// How many of those may fail to compile or launch before the fault is put down to the kernel.
pub const STAND_IN_ATTEMPTS: usize = 5;
/// A reference that takes longer than this is run twice only at the probes, and its output is kept.
pub const SLOW_REFERENCE: Duration = Duration::from_millis(500);
/// Further runs of the reference, once a candidate has given the right values in another order. An order that depends
/// on which work-item comes first may repeat by chance.
pub const RUNS_IN_DOUBT: usize = 5;

// Comparing

/// A buffer with fewer numbers than this says little about the size of the terms behind them.
pub const FEW_NUMBERS: u64 = 16;
/// How many times smaller than its terms a single sum may be by chance.
pub const SMALL_BY_CHANCE: f64 = 100.0;
/// One in this many of a buffer's numbers may be rounding noise around zero, and so say nothing about its scale.
pub const NOISE_ONE_IN: u64 = 64;
/// Where each number's sensitivity can be measured, noise does no harm, and this many small numbers set the scale.
pub const ENOUGH_SMALL: u64 = 8;
/// The runs that measure sensitivity. One may leave an output nearly where it was; four do so once in ten million.
pub const SENSITIVITY_RUNS: u64 = 4;
/// An output that moves this many times the most slack has taken another branch, which says nothing about rounding.
pub const SENSITIVITY_JUMP: f64 = 10.0;

// Drawn calls

/// The most drawn calls for one configuration, over all workloads. One workload has about half as many at most.
pub const MOST_DRAWN: usize = 2400;
/// The time for one configuration's drawn calls, and the share of a time limit if that is less. All fit in it unless each
/// is slow, as on a simulator or where the driver compiles for each size.
pub const DRAWN_TIME: (Duration, f64) = (Duration::from_secs(2), 0.05);
/// The time for the essential ones among them, and the share of a time limit if that is less.
pub const ESSENTIAL_TIME: (Duration, f64) = (Duration::from_secs(10), 0.1);
/// With no time limit, this much of each call is not counted. A busy machine then verifies no less than a quiet one.
pub const QUICK_CALL: Duration = Duration::from_millis(10);
/// What drawn calls get however short the limit is, which is enough for some dozens on a busy machine.
pub const LEAST_DRAWN_TIME: Duration = Duration::from_millis(300);
/// The drawn calls that compile or lose their worker, and whose time is not counted. Past that, they are the rule.
pub const EXCUSED_DRAWN: usize = 12;
/// One in this many of the calls that are not essential is run with each poison. What that shows hardly depends on sizes.
pub const THOROUGH_ONE_IN: usize = 8;
/// The failing calls that later configurations are tried in first. Few kernels have more kinds of fault.
pub const TELLING_CALLS: usize = 8;
/// The time for shrinking a failing call, which is hundreds of runs, or a few if each crashes.
pub const SHRINKING: Duration = Duration::from_secs(2);
/// The programs that shrinking may compile, where sizes are `define`s.
pub const SHRINKING_COMPILATIONS: usize = 2;
/// The most bytes in a call that is made again with other numbers around its buffers. A stray read shows in small ones.
pub const TWIN_BYTES: u64 = 1 << 20;
/// The packed inputs of a call are kept for the next finalist if they have at most this many bytes. For those, starting
/// the packer costs more than all the rest of verifying, and the thousand calls that may be drawn still take little room.
pub const KEPT_PACKED_BYTES: usize = 32 << 10;
/// The most packings that are kept for one call. Finalists seldom have more between them.
pub const KEPT_PACKINGS: usize = 4;
/// The most bytes in a call that is made only to see whether a size is a stride.
pub const WIDENED_BYTES: u64 = 16 << 20;
/// An error is gross if it is this share of a number and of the output's typical size. No rounding comes near that.
pub const GROSS: f64 = 0.1;
/// One in this many numbers may be grossly off all the same, since rounding can tip a comparison.
pub const OUTLIERS_ONE_IN: usize = 32;
/// The last resorts that a task verifies at most. Each value of a width that must divide a size may need one.
pub const LAST_RESORTS: usize = 12;

// A default that may be wrong

/// The configurations that are asked whether they side with the default. Half of them settle it.
pub const JURORS: usize = 12;
/// The draws from the space among which they are found. A small space comes up whole.
pub const POLL_DRAWS: u64 = 200;
/// The calls in which they are asked. A default that is wrong is so in the first in which another differs.
pub const MOST_POLLS: usize = 3;
/// The time for asking them in one call, each of which may have to be compiled.
pub const POLL: Duration = Duration::from_secs(30);
/// The time for asking them once a time limit has passed.
pub const POLL_IN_A_HURRY: Duration = Duration::from_secs(2);

// Larger probes and limits

/// The most that one run above the workloads' sizes may be expected to take, since each finalist makes several.
pub const LARGER_PROBE: Duration = Duration::from_secs(2);
/// The most that one run above the workloads' sizes may be expected to take once time is up.
pub const LARGER_PROBE_IN_A_HURRY: Duration = Duration::from_millis(250);
/// A size is far above the workloads' if it is above this, and this many times theirs. The tolerance leaves no room for
/// a sum of so many terms, so only a gross error counts there.
pub const FAR_ABOVE: (i64, i64) = (1 << 18, 4);
/// The most limits of a kernel that a task looks for. A kernel has about one for each argument.
pub const MOST_LIMITS: usize = 16;
/// The configurations that are run in all drawn calls to find a limit. A second tells `n % GROUP` from `n % 64`.
pub const SURVEYED: usize = 3;
/// The clauses in a description of failing calls, past which it is fitted to chance, and a blunter one is safer.
pub const EXACT_CLAUSES: usize = 4;
/// The configurations that may hang at a probe before all are taken to. Each costs two time-outs.
pub const MOST_HANGS: usize = 3;
/// The configurations that are run at each step towards a limit: as many as a final has.
pub const LIMIT_CONFIGS: usize = 9;
/// The calls that are tried for one limit, which is enough to bisect three sizes of 2^32 for each of four edges.
pub const LIMIT_STEPS: usize = 512;
/// The time for finding one limit. It has the least even when time is up, since a rough one refuses good calls.
pub const LIMIT_TIME: RangeInclusive<Duration> = Duration::from_secs(2)..=Duration::from_secs(30);
/// The largest step in which a problem is expected to allow sizes.
pub const MOST_GRAIN: i64 = 1 << 14;

// The search

/// The configurations to measure when nothing sets a limit. Most spaces' best is near by then.
pub const DEFAULT_EVALS: u64 = 200;
/// A guess at one worker's pace, by which a strategy plans for a time limit.
pub const SECONDS_PER_EVAL: f64 = 0.6;
/// Configurations that the device rules out cost no compiling, and are not counted up to this many per counted one.
pub const REFUSALS_PER_EVAL: u64 = 20;
/// How far a search may pass its count while every configuration exceeds a limit. A kernel's own show only when compiled.
pub const EXTRA_EVALS: u64 = 50;
/// The due faults that are tried before the search. A new driver can make hundreds due, and they are not counted.
pub const DUE_FAULTS: usize = 16;

// Timing a candidate

/// A sample shorter than this is mostly the clock's grain and the wake-up of threads, so launches are batched.
pub const LEAST_SAMPLE_NS: f64 = 200e3;
/// The most launches in a batch, each of which may need the cache flushed.
pub const MOST_LAUNCHES: u32 = 64;
/// One run that is this many times the best shows a loser: noise seldom triples a time.
pub const CLEAR_LOSER: f64 = 3.0;
/// How many times the best time may still win, given the noise in a search's few samples.
pub const REACH: f64 = 1.3;
/// The samples of a candidate that is within reach. Three give a median, and a race will take more.
pub const SEARCH_SAMPLES: RangeInclusive<usize> = 3..=7;
/// Samples that agree this closely need no more.
pub const STEADY: f64 = 0.02;
/// The wall time after which a candidate has been sampled enough, which is small beside compiling it.
pub const SAMPLING_NS: f64 = 100e6;
/// The samples of a benchmark, which are about as many as a race gives.
pub const BENCHMARK_SAMPLES: RangeInclusive<usize> = 3..=63;
/// The wall time after which a benchmark has enough samples: about one configuration's part of a race.
pub const BENCHMARK_NS: f64 = 500e6;
/// How often a benchmark that seems too slow is taken in all. A busy machine only ever slows a kernel.
pub const BENCHMARK_ATTEMPTS: usize = 3;

// Costly runs

/// A run this long is costly: it is worth some trouble not to make it twice, or at all.
pub const COSTLY_NS: f64 = 200e6;
/// A configuration that is foreseen to take this many times the best is not run, unless that is cheap.
pub const HOPELESS: f64 = 2.0;
/// A run is given up after this many times the best, which no late compiling explains.
pub const FAR_PAST: f64 = 10.0;
/// What is added to that, since ending a run means starting a new worker.
pub const RESTART: Duration = Duration::from_secs(2);
/// A run that may be given up is also allowed this many times the longest overhead so far, since overheads vary.
pub const OVERHEADS: u32 = 3;

// A race

/// The rounds that are run even in a hurry, and before any elimination: the fewest whose median ignores one stall.
pub const HURRIED_ROUNDS: usize = 3;
/// The rounds that are run however long they take: the fewest in which four wins in five can show.
pub const LEAST_ROUNDS: usize = 5;
/// After this many rounds, small differences are no longer noise.
pub const TELLING_ROUNDS: usize = 15;
/// The rounds past which a median hardly improves.
pub const MOST_ROUNDS: usize = 31;
/// The wall time after which a race ends: long enough to outlast a stall. A crowded race gets twice this.
pub const RACE_NS: f64 = 1.5e9;
/// A search that takes longer than this is worth a longer race, in proportion.
pub const LONG_SEARCH_NS: f64 = 50e9;
/// The most times its usual length that a race is given for a long search.
pub const MOST_STRETCH: f64 = 4.0;
/// A race with more configurations than this is crowded, and loses its slowest quarter after each round.
pub const CROWD: usize = 8;
/// After the least rounds, a configuration that takes this many times the leader's time cannot catch up.
pub const OUT_OF_REACH: f64 = 1.5;
/// After the telling rounds, one that takes this many times the leader's time cannot catch up.
pub const CLOSE: f64 = 1.12;
/// To replace what is cached, a winner or a rule must be faster by this factor, so that noise makes no diff.
pub const MARGIN: f64 = 1.03;
/// To replace the cached winner, a configuration must also win this share of the rounds, which chance seldom does.
pub const CONSISTENCY: f64 = 0.8;

// A workload's final

/// The search's leaders that race, as a share of the configurations that have a time.
pub const LEADERS_SHARE: f64 = 0.25;
/// The bounds on that count. The search timed each at another moment, so its order among the first is unsure.
pub const LEADERS: RangeInclusive<usize> = 8..=24;
/// A leader is within this many times the best, which itself can seem twice as slow for some seconds.
pub const LEADING: f64 = 3.0;
/// Where runs are slow, a leader is within this many times the best, since each further one costs much.
pub const LEADING_IF_SLOW: f64 = 1.5;
/// A run this long is slow: a race would spend seconds on it. A clear loser that is slow takes no part in one.
pub const SLOW_NS: f64 = 20e6;
/// Finalists from the ranking, besides those that are always verified. Those past the least must be within [`REACH`].
pub const FINALISTS: RangeInclusive<usize> = 3..=6;
/// Further finalists of workloads that share a call. The search's times are too noisy to name just one.
pub const SHARED_FINALISTS: usize = 3;
/// Finalists that may fail before the fault is put down to the kernel and not to a configuration.
pub const MOST_FAILURES: usize = 40;

// A range

/// Under a time limit, one run on each sample may take this share of it together, so that a search is possible.
pub const SAMPLES_SHARE: f64 = 1.0 / 12.0;
/// The measured sizes from which a time at another is foreseen. One alone may have an unlucky remainder.
pub const NEIGHBOURS: usize = 2;
/// A candidate that took this many times the best at its neighbours has no chance between them.
pub const NO_CHANCE: f64 = 1.6;
/// A candidate with no chance is still measured where that takes less than this, since the strategy learns from it.
pub const WORTH_SAVING_NS: f64 = 5e6;
/// The shortlist: those that between them are best at every size, and then a second such set, as times are noisy.
pub const SHORTLIST: [usize; 2] = [8, 6];
/// The shortlist once time is up, since each that is kept must be verified.
pub const SHORTLIST_IN_A_HURRY: [usize; 1] = [4];
/// Those that are added to it, each for a size at which it would be far from the best.
pub const OVERLOOKED: usize = 6;
/// The same once time is up.
pub const OVERLOOKED_IN_A_HURRY: usize = 1;
/// When some fail, the shortlist is made anew if the search has one that beats the rest by this factor at some sample.
pub const WORTH_A_NEW_SHORTLIST: f64 = 1.1;
/// The shortlists that are tried before the fault is put down to the kernel.
pub const MOST_SHORTLISTS: usize = 8;
/// A run this short costs too little to be worth leaving out of a race at one size.
pub const CHEAP_NS: f64 = 2e6;
/// The time for a race at one size. A range has many, and neighbours even out each other's noise.
pub const RACE_AT_ONE_SIZE: Duration = Duration::from_millis(300);
/// With no time limit, adding sizes may take as long as all before it did, or this long if the journal saved that.
pub const ADDING_SIZES: Duration = Duration::from_secs(10);
/// Typical sizes that are drawn. `within` may rule out most.
pub const TYPICAL_ATTEMPTS: u32 = 400;
/// Sizes in gaps are added this many at a time, since each may move the borders and so the gaps.
pub const ADDED_AT_ONCE: usize = 3;
/// The fresh races in which a rule's choice must be far from the best, to get an exception. Of the dozens of sizes that
/// may seem so by chance, one would often pass a single race.
pub const CONFIRMING_RACES: usize = 2;
/// A new rule that is faster by this factor at one size replaces the cached one, whatever the mean says.
pub const MARGIN_AT_ONE_SIZE: f64 = 1.3;
