//! Turns runs into times that can be trusted. A clock is a closure that makes some launches and gives their total
//! in nanoseconds, so that tests can script one.

pub mod finals;

/// A sample shorter than this is mostly the clock's grain and the wake-up of threads, so launches are batched.
const LEAST_SAMPLE_NS: u64 = 200_000;
const MOST_LAUNCHES: u32 = 64;
/// One run that is this many times the best shows a loser: noise seldom triples a time.
const CLEAR_LOSER: f64 = 3.0;
/// So do two runs, the faster of which is this many times the best.
const LIKELY_LOSER: f64 = 1.3;
const LEAST_SAMPLES: usize = 3;
const MOST_SAMPLES: usize = 7;
/// Samples that agree this closely need no more.
const STEADY: f64 = 0.02;
/// The time after which a contender has been sampled enough for the search. The finals time it again.
const ENOUGH_NS: f64 = 100e6;

/// The middle value, or the lower of the two: a disturbance only ever makes a run slower.
fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get(sorted.len().saturating_sub(1) / 2).copied().unwrap_or(0.0)
}

/// The median distance from the median.
fn spread(values: &[f64]) -> f64 {
    let middle = median(values);
    median(&values.iter().map(|value| (value - middle).abs()).collect::<Vec<_>>())
}

/// The launches in a sample of something that takes about `nanos`.
fn batch(nanos: f64) -> u32 {
    (LEAST_SAMPLE_NS as f64 / nanos.max(1.0)).ceil().min(MOST_LAUNCHES.into()) as u32
}

/// The time of one launch from one sample. A zero is a glitch or too fine for the clock, never a time, so the sample
/// is taken again with more launches. If it stays zero, the launch does nothing that the clock can see.
fn sample<E>(clock: &mut impl FnMut(u32) -> Result<u64, E>, launches: u32) -> Result<f64, E> {
    for launches in [launches, (launches * 4).min(MOST_LAUNCHES), MOST_LAUNCHES] {
        if let total @ 1.. = clock(launches)? {
            return Ok(total as f64 / f64::from(launches));
        }
    }
    Ok(1.0)
}

/// Times a candidate that has been launched before, with no more samples than its chance against `best` deserves.
pub fn estimate<E>(mut clock: impl FnMut(u32) -> Result<u64, E>, best: Option<f64>) -> Result<f64, E> {
    let first = sample(&mut clock, 1)?;
    let (launches, best) = (batch(first), best.unwrap_or(f64::INFINITY));
    let mut samples = if launches == 1 { vec![first] } else { vec![sample(&mut clock, launches)?] };
    loop {
        let (time, spent) = (median(&samples), samples.iter().sum::<f64>() * f64::from(launches));
        let is_settled = match samples.len() {
            // For a short kernel, one interruption is enough to look like a clear loss.
            1 => time > best * CLEAR_LOSER && time > best + LEAST_SAMPLE_NS as f64 * 10.0,
            count if time > best * LIKELY_LOSER || spent > ENOUGH_NS || count == MOST_SAMPLES => true,
            count => count >= LEAST_SAMPLES && spread(&samples) <= time * STEADY,
        };
        if is_settled {
            return Ok(time);
        }
        samples.push(sample(&mut clock, launches)?);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: u64 = 1_000_000;

    /// The estimate, and the launches in each sample that was taken.
    fn scripted(per_launch: &[u64], best: Option<f64>) -> (f64, Vec<u32>) {
        let (mut script, mut batches) = (per_launch.iter(), Vec::new());
        let clock = |launches| {
            batches.push(launches);
            script.next().map(|time| time * u64::from(launches)).ok_or("the script ran out")
        };
        (estimate(clock, best).unwrap(), batches)
    }

    #[test]
    fn a_clear_loser_gets_one_run_and_a_likely_one_two() {
        assert_eq!(scripted(&[40 * MS], Some(5e6)), (40e6, vec![1]));
        assert_eq!(scripted(&[9 * MS, 8 * MS], Some(5e6)), (8e6, vec![1, 1]));
    }

    #[test]
    fn one_lucky_or_unlucky_sample_does_not_set_the_time() {
        assert_eq!(scripted(&[MS, 6 * MS, 6 * MS], Some(5e6)).0, 6e6);
        assert_eq!(scripted(&[12 * MS, 4 * MS, 4 * MS], Some(5e6)).0, 4e6);
    }

    #[test]
    fn short_launches_are_batched() {
        assert_eq!(scripted(&[10_000, 8_000, 8_000, 8_000], None), (8_000.0, vec![1, 20, 20, 20]));
    }

    #[test]
    fn a_zero_is_measured_again() {
        assert_eq!(scripted(&[0, 5 * MS, 0, 5 * MS, 5 * MS], None), (5e6, vec![1, 4, 1, 4, 1]));
    }
}
