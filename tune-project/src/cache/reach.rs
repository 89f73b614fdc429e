//! How much of a range an entry has measured. A time limit or a lack of memory may have left the larger sizes out.
//!
//! This follows from the entry's `sizes`, so it is known of an entry in any format.

use super::range::{RangeResults, Region};
use super::sizes;
use crate::instance::Instance;
use tune_spec::picker::Picker;

impl RangeResults {
    /// The samples of the instance's `workload` that no measured size is as large as. The range's far end comes first.
    pub fn unmeasured(&self, instance: &Instance, workload: usize) -> Vec<Vec<i64>> {
        let (function, types) = (instance.function(), std::slice::from_ref(&instance.types));
        let picker = Picker::new(function, &function.workloads[workload], types, None);
        let samples = picker.map(|picker| picker.samples()).unwrap_or_default();
        samples.into_iter().filter(|sample| !sizes::is_within(sample, &self.sizes)).collect()
    }

    /// Ends the regions on each axis at the largest size that was measured, and drops those that begin above it.
    pub fn end_at_measured_sizes(&mut self) {
        for axis in 0..self.axes.len() {
            let Some(most) = self.sizes.iter().map(|sizes| sizes[axis]).max() else { return };
            self.regions.retain(|region| *region.bounds[axis].start() <= most);
            for Region { bounds, .. } in &mut self.regions {
                bounds[axis] = *bounds[axis].start()..=most.min(*bounds[axis].end());
            }
        }
    }

    /// The greatest size on one axis that is in any region. The regions that end there also serve all larger calls.
    pub fn end(&self, axis: usize) -> i64 {
        self.regions.iter().map(|region| *region.bounds[axis].end()).max().unwrap_or(0)
    }
}

#[test]
fn regions_end_on_each_axis_where_the_measurements_do() {
    let region = |m, n| Region { bounds: vec![m, n], params: vec!["A=1".into()] };
    let mut range = RangeResults {
        axes: vec!["m".into(), "n".into()],
        regions: vec![region(1..=9, 1..=999), region(10..=499, 1..=999), region(500..=999, 1..=999)],
        sizes: vec![vec![1, 1], vec![4, 300], vec![70, 2]],
        ..RangeResults::default()
    };
    range.end_at_measured_sizes();
    assert_eq!(range.regions, [region(1..=9, 1..=300), region(10..=70, 1..=300)]);
    assert_eq!([range.end(0), range.end(1)], [70, 300]);
}
