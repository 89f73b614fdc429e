//! A launch's sizes as a function of some parameters. The user's closure may borrow, so its results are kept instead.

use tune_core::tuning::{Config, Param};

/// The most combinations of values that one closure is called with.
pub const MOST_COMBINATIONS: usize = 1 << 18;

#[derive(Clone)]
pub struct SizeTable {
    /// How many sides each result has.
    pub sides: usize,
    axes: Vec<ParamAxis>,
    /// One for each combination, the last axis changing fastest.
    results: Vec<Option<[i64; 3]>>,
}

#[derive(Clone)]
struct ParamAxis {
    param: usize,
    len: usize,
}

impl SizeTable {
    /// Calls `size` with each combination of the parameters in `uses`, unless there are too many. It gets a position
    /// for every parameter.
    pub fn new<const D: usize>(
        params: &[Param],
        uses: &[usize],
        size: impl Fn(&[u32]) -> Option<[i64; D]>,
    ) -> Option<Self> {
        let axes: Vec<ParamAxis> =
            uses.iter().map(|&param| ParamAxis { param, len: params[param].values.len() }).collect();
        let count = axes.iter().try_fold(1usize, |count, axis| count.checked_mul(axis.len))?;
        let mut positions = vec![0; params.len()];
        let result = |mut index: usize| {
            for axis in axes.iter().rev() {
                positions[axis.param] = (index % axis.len) as u32;
                index /= axis.len;
            }
            size(&positions).map(|sides| std::array::from_fn(|side| sides.get(side).copied().unwrap_or(1)))
        };
        let results = (count <= MOST_COMBINATIONS).then(|| (0..count).map(result).collect())?;
        Some(Self { sides: D, axes, results })
    }

    /// The sizes in one configuration; `None` where the closure was passed over.
    pub fn get(&self, config: &Config) -> Option<Vec<i64>> {
        let index = self.axes.iter().fold(0, |index, axis| index * axis.len + config.0[axis.param] as usize);
        self.results[index].map(|sides| sides[..self.sides].to_vec())
    }
}

#[test]
fn the_table_gives_what_the_closure_does() {
    let param = |values: &[i64]| Param {
        name: String::new(),
        values: values.to_vec(),
        kind: tune_core::tuning::ParamKind::Int,
        default: None,
    };
    let params = [param(&[8, -3, 0, 5, 1]), param(&[7, 9]), param(&[2, 64, 4])];
    let closure = |at: &[u32]| {
        let (a, c) = (params[0].values[at[0] as usize], params[2].values[at[2] as usize]);
        Some([c.checked_div(a)?, c])
    };
    let table = SizeTable::new(&params, &[2, 0], closure).unwrap();
    for at in (0..5).flat_map(|a| (0..3).map(move |c| vec![a, 1, c])) {
        assert_eq!(table.get(&Config(at.clone())), closure(&at).map(Vec::from), "{at:?}");
    }
    assert!(SizeTable::new(&[param(&[0; 1000]), param(&[0; 1000])], &[0, 1], |_| Some([0])).is_none());
}
