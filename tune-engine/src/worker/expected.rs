//! The right contents of a case's written buffers, and whether a run's are near enough.

use super::compare::{ExpectedPlane, Unwritten};
use super::matching::{PlanePair, rows_match};
use crate::bytes::Bytes;
use crate::outcome::Mismatch;
use crate::plane::Plane;
use crate::problem::BufferLayout;
use crate::protocol::Comparison;
use crate::unordered::{self, Group, Member, order_free_hash, row_width, sorted};
use std::iter::zip;
use std::sync::Arc;

/// Gives the marks for a plane of a buffer that is only written, and that has this position among the written ones.
pub type Marks<'a> = &'a dyn Fn(usize, &Plane) -> Option<Unwritten>;

pub struct Expected {
    buffers: Vec<ExpectedBuffer>,
    /// Each with the order-free hash of its right rows, once that was needed.
    groups: Vec<(Group, Option<u64>)>,
}

struct ExpectedBuffer {
    /// Sorted with its group, if the order does not matter. Empty if it is skipped.
    want: Arc<Bytes>,
    layout: BufferLayout,
    planes: Vec<ExpectedPlane>,
}

impl Expected {
    /// There is one of `wants` for each of the `written` buffers, and one of `comparisons` for each of their planes.
    pub fn new(wants: Vec<Arc<Bytes>>, written: &[&BufferLayout], comparisons: &[Comparison]) -> Self {
        let groups = unordered::groups(written, comparisons).into_iter().map(|group| (group, None)).collect();
        let mut comparisons = comparisons.iter();
        let buffer = |(want, layout): (Arc<Bytes>, &&BufferLayout)| {
            let expect = |(plane, comparison): (Plane, &Comparison)| {
                let want = if comparison.is_skipped { Arc::default() } else { plane.read(&want) };
                ExpectedPlane::new(want, plane, *comparison)
            };
            let planes = zip(layout.planes(), &mut comparisons).map(expect).collect();
            ExpectedBuffer { want, layout: BufferLayout::clone(layout), planes }
        };
        Self { buffers: zip(wants, written).map(buffer).collect(), groups }
    }

    /// Takes the slack of each number in each plane.
    pub fn add_slack(&mut self, slack: Vec<Arc<Bytes>>) {
        let planes = self.buffers.iter_mut().flat_map(|buffer| &mut buffer.planes);
        zip(planes, slack).for_each(|(plane, slack)| plane.slack = Some(slack));
    }

    /// Whether the order does not matter in the written buffer at this position.
    pub fn is_unordered(&self, buffer: usize) -> bool {
        self.buffers[buffer].planes.iter().any(|plane| plane.comparison.is_unordered)
    }

    /// How what a run left in the written buffers differs from the right output, if it does.
    pub fn mismatch(&mut self, got: &[&Bytes], marks: Marks) -> Option<Mismatch> {
        let buffers = &mut self.buffers;
        self.groups.iter_mut().find_map(|(group, hash)| {
            if group.members.iter().all(|&at| buffers[at].is_same(got[at], |plane| marks(at, plane))) {
                return None;
            }
            let mut has_same_rows = |buffers: &[ExpectedBuffer]| {
                let hash_of = |rows: Vec<Member>| order_free_hash(&rows);
                let right =
                    || hash_of(group.members.iter().map(|&at| (&*buffers[at].want, &buffers[at].layout)).collect());
                *hash.get_or_insert_with(right) == hash_of(members(group, buffers, got))
            };
            if group.is_unordered {
                return if has_same_rows(buffers) { None } else { mismatch_in_rows(group, buffers, got, marks) };
            }
            let at = group.members[0];
            let mut mismatch = buffers[at].mismatch(got[at], |plane| marks(at, plane))?;
            if has_same_rows(buffers) {
                mismatch.is_reordered = true;
                mismatch.description += "; the buffer has the right values in another order";
            }
            Some(mismatch)
        })
    }
}

impl ExpectedBuffer {
    /// Whether `got` is right to the byte.
    fn is_same(&self, got: &Bytes, marks: impl Fn(&Plane) -> Option<Unwritten>) -> bool {
        let has_usual_marks = |one: &ExpectedPlane| marks(&one.plane).is_none_or(|marks| marks.in_got == marks.in_want);
        self.planes.iter().all(has_usual_marks) && got.bytes() == self.want.bytes()
    }

    fn mismatch(&mut self, got: &Bytes, marks: impl Fn(&Plane) -> Option<Unwritten>) -> Option<Mismatch> {
        self.planes.iter_mut().find_map(|expected| {
            let (numbers, marks) = (expected.plane.extract(got), marks(&expected.plane));
            expected.mismatch(numbers.as_ref().unwrap_or(got), marks)
        })
    }
}

fn members<'a>(group: &Group, buffers: &'a [ExpectedBuffer], got: &[&'a Bytes]) -> Vec<Member<'a>> {
    group.members.iter().map(|&at| (got[at], &buffers[at].layout)).collect()
}

/// Compares an unordered group once it is sorted, and where that is not the last word, row against row.
fn mismatch_in_rows(group: &Group, buffers: &mut [ExpectedBuffer], got: &[&Bytes], marks: Marks) -> Option<Mismatch> {
    let in_order: Vec<Arc<Bytes>> = sorted(&members(group, buffers, got)).into_iter().map(Arc::new).collect();
    let each = || zip(group.members.iter().copied(), &in_order);
    let mut mismatch = each().find_map(|(at, got)| buffers[at].mismatch(got, |plane| marks(at, plane)))?;
    let layouts: Vec<&BufferLayout> = group.members.iter().map(|&at| &buffers[at].layout).collect();
    let planes = || each().flat_map(|(at, got)| buffers[at].planes.iter().map(move |want| (at, want, got)));
    let is_exact = planes().all(|(_, want, _)| want.is_exact());
    if row_width(layouts.iter().copied()) > 1 && !is_exact {
        let numbers: Vec<Arc<Bytes>> = planes().map(|(_, want, got)| want.plane.read(got)).collect();
        let pairs = zip(planes(), &numbers).map(|((at, want, _), got)| PlanePair {
            want,
            got,
            unwritten: marks(at, &want.plane),
        });
        if rows_match(&pairs.collect::<Vec<_>>(), layouts[0].len) {
            return None;
        }
        mismatch.may_be_rounding = planes().any(|(_, want, _)| want.may_get_slack());
    }
    let names: Vec<String> = layouts.iter().map(|layout| format!("`{}`", layout.name)).collect();
    mismatch.description += &match &names[..] {
        [others @ .., last] if !others.is_empty() => format!(
            ", once the rows of {} and {last} are sorted; unordered buffers with the same `#[len]` are compared together",
            others.join(", ")
        ),
        _ => ", once both are sorted".into(),
    };
    Some(mismatch)
}

#[cfg(test)]
mod tests {
    use super::*;
    use tune_core::tuning::Access;
    use tune_core::{Field, Number, Primitive};

    fn field(path: &str, number: Number, offset: usize) -> Field {
        Field { path: path.into(), number, lanes: None, offset }
    }

    fn within(rel: f64, is_unordered: bool) -> Comparison {
        Comparison { rel, is_unordered, ..Comparison::default() }
    }

    #[test]
    fn order_matters_unless_it_is_said_not_to() {
        let difference = |is_unordered, got: [f32; 4]| {
            let layout = BufferLayout::new("y", vec![field("", Number::F32, 0)], 4, Access::Out);
            let want = Arc::new(Bytes::copied(&[1.0f32, 2.0, 2.0, 3.0]));
            let mut expected = Expected::new(vec![want], &[&layout], &[within(1e-4, is_unordered)]);
            expected.mismatch(&[&Bytes::copied(&got)], &|_, _| None)
        };
        assert!(difference(false, [3.0, 2.0, 1.0, 2.0]).unwrap().is_reordered);
        assert!(!difference(false, [3.0, 2.0, 1.0, 1.0]).unwrap().is_reordered);
        assert_eq!(difference(true, [3.0, 2.0, 1.0, 2.0]), None);
        assert_eq!(difference(true, [3.0001, 2.0, 1.0, 2.0]), None);
        let wrong = difference(true, [3.0, 2.0, 1.0, 1.0]).unwrap();
        assert_eq!(wrong.description, "`y[1]` is 1.0, and should be 2.0, once both are sorted");
    }

    #[test]
    fn structs_are_compared_field_by_field_and_stay_whole_when_sorted() {
        let hits = |hits: [(f32, u32, u32); 2]| Bytes::copied(&hits.map(|(at, id, pad)| [at.to_bits(), id, pad]));
        let difference = |is_unordered, got| {
            let fields =
                vec![field(".at", Number::F32, 0), field(".id", Number::U32, 4), field("._pad", Number::U32, 8)];
            let layout = BufferLayout::new("hits", fields, 2, Access::Out);
            let comparisons = [within(1e-4, is_unordered), within(0.0, is_unordered)];
            let mut expected =
                Expected::new(vec![Arc::new(hits([(2.0, 7, 0), (1.0, 8, 0)]))], &[&layout], &comparisons);
            expected.mismatch(&[&hits(got)], &|_, _| None).map(|mismatch| mismatch.description)
        };
        assert_eq!(difference(false, [(2.0001, 7, 5), (1.0, 8, 6)]), None);
        assert_eq!(difference(false, [(2.0, 7, 0), (1.0, 9, 0)]).unwrap(), "`hits[1].id` is 9, and should be 8");
        assert_eq!(difference(true, [(1.0, 8, 0), (2.0001, 7, 0)]), None);
        assert!(difference(true, [(2.0, 8, 0), (1.0, 7, 0)]).is_some());
    }

    const UNWRITTEN: f32 = f32::from_bits(0x7FA5_A5A5);

    /// The right output of an unordered buffer of `f32` for each of `columns`, which are in these length groups.
    fn expecting_columns(columns: &[Vec<f32>], length_groups: &[usize], comparison: Comparison) -> Expected {
        let layout = |((name, column), group): ((&str, &Vec<f32>), &usize)| BufferLayout {
            length_group: Some(*group),
            ..BufferLayout::new(name, vec![field("", Number::F32, 0)], column.len(), Access::Out)
        };
        let layouts: Vec<_> = zip(zip(["key", "value", "extra"], columns), length_groups).map(layout).collect();
        let (written, comparisons) = (Vec::from_iter(&layouts), vec![comparison; columns.len()]);
        let wants: Vec<_> = columns.iter().map(|column| Arc::new(Bytes::copied(column))).collect();
        let wants = unordered::with_rows_sorted(&wants, &written, &unordered::groups(&written, &comparisons));
        Expected::new(wants, &written, &comparisons)
    }

    fn mismatch_of(expected: &mut Expected, columns: &[Vec<f32>]) -> Option<Mismatch> {
        let got: Vec<Bytes> = columns.iter().map(|column| Bytes::copied(column)).collect();
        let marks = Unwritten { in_want: UNWRITTEN.bits(), in_got: UNWRITTEN.bits() };
        expected.mismatch(&Vec::from_iter(&got), &|_, _| Some(marks))
    }

    fn columns<const N: usize>(rows: &[[f32; N]]) -> Vec<Vec<f32>> {
        (0..N).map(|column| rows.iter().map(|row| row[column]).collect()).collect()
    }

    fn rows_pass<const N: usize>(want: &[[f32; N]], got: &[[f32; N]], comparison: Comparison) -> bool {
        mismatch_of(&mut expecting_columns(&columns(want), &[0; N], comparison), &columns(got)).is_none()
    }

    #[test]
    fn buffers_are_paired_only_if_their_lengths_are_one_in_every_call() {
        let (want, crossed) = (columns(&[[1.0, 10.0], [2.0, 20.0]]), columns(&[[2.0, 10.0], [1.0, 20.0]]));
        let expected = |length_groups: [usize; 2]| expecting_columns(&want, &length_groups, within(1e-4, true));
        assert_eq!(
            mismatch_of(&mut expected([0, 0]), &crossed).unwrap().description,
            "`value[0]` is 20.0, and should be 10.0, once the rows of `key` and `value` are sorted; \
             unordered buffers with the same `#[len]` are compared together"
        );
        assert_eq!(mismatch_of(&mut expected([0, 1]), &crossed), None);
        let absent = [want[0].clone(), Vec::new()];
        let mut expected = expecting_columns(&absent, &[0, 0], within(1e-4, true));
        assert_eq!(mismatch_of(&mut expected, &[crossed[0].clone(), Vec::new()]), None);
    }

    #[test]
    fn rounding_may_move_a_row_past_another() {
        let (near, rest) = (within(1e-4, true), [UNWRITTEN; 2]);
        let want = [[1.0, 10.0], [1.00001, 20.0], [-0.0, f32::INFINITY], rest];
        assert!(rows_pass(&want, &[[1.0, 20.0], [0.0, f32::INFINITY], [1.00002, 10.0001], rest], near));
        assert!(!rows_pass(&want, &[[1.0, 20.0], [0.0, f32::INFINITY], [1.00002, 20.0], rest], near));
        assert!(!rows_pass(&want, &[[1.0, 20.0], [0.0, f32::INFINITY], [1.0, UNWRITTEN], [UNWRITTEN, 10.0]], near));
        assert!(!rows_pass(&[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]], &[[1.0, 2.0, 6.0], [4.0, 5.0, 3.0]], near));
        let nans = Comparison { nan_matches: true, ..near };
        assert!(rows_pass(&[[f32::NAN, 1.0], [-f32::NAN, 2.0]], &[[-f32::NAN, 1.0], [f32::NAN, 2.0]], nans));
    }

    #[test]
    fn a_row_keeps_its_own_slack() {
        let comparison = Comparison { most_slack: 1.0, ..within(1e-4, true) };
        let mut expected = expecting_columns(&columns(&[[1.0, 0.0], [1.00001, 5.0]]), &[0, 0], comparison);
        let (first_is_off, second_is_off) = ([[1.00002, 0.5], [1.0, 5.0]], [[1.00002, 0.0], [1.0, 5.5]]);
        assert!(mismatch_of(&mut expected, &columns(&first_is_off)).unwrap().may_be_rounding);
        expected.add_slack(vec![Arc::default(), Arc::new(Bytes::copied(&[0.6f32, 0.0]))]);
        assert_eq!(mismatch_of(&mut expected, &columns(&first_is_off)), None);
        assert!(!mismatch_of(&mut expected, &columns(&second_is_off)).unwrap().may_be_rounding);
    }

    #[test]
    fn rows_pass_exactly_when_some_order_of_them_does() {
        fn has_order(want: &[[f32; 2]], got: &[[f32; 2]]) -> bool {
            let Some((first, rest)) = want.split_first() else { return true };
            let fits = |at: usize| zip(first, got[at]).all(|(want, got)| (want - got).abs() <= 1.0);
            (0..got.len()).any(|at| fits(at) && has_order(rest, &[&got[..at], &got[at + 1..]].concat()))
        }
        let (mut rng, mut passed) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..500 {
            let len = rng.usize(..8);
            let [want, got] =
                [(); 2].map(|()| Vec::from_iter((0..len).map(|_| [rng.u8(..4), rng.u8(..4)].map(f32::from))));
            let passes = rows_pass(&want, &got, Comparison { abs: 1.0, ..within(0.0, true) });
            assert_eq!(passes, has_order(&want, &got), "{want:?} {got:?}");
            passed += usize::from(passes);
        }
        assert!((100..400).contains(&passed), "{passed}");
    }

    #[test]
    fn many_rows_with_few_or_dense_keys_are_matched() {
        let mut rng = fastrand::Rng::with_seed(2);
        for (keys, values) in [(3, 1 << 20), (1 << 20, 1 << 20), (3, 5), (40, 40)] {
            let mut draw = |count: u32| 1.0 + rng.u32(..count) as f32 / count as f32;
            let want: Vec<[f32; 2]> = (0..6000).map(|_| [draw(keys), draw(values)]).collect();
            let mut got: Vec<_> = want.iter().map(|row| row.map(|number| number * (1.0 + 5e-5 * rng.f32()))).collect();
            rng.shuffle(&mut got);
            assert!(rows_pass(&want, &got, within(1e-4, true)), "{keys} keys, {values} values");
        }
    }
}
