//! Buffers whose elements may come in any order.
//!
//! Such buffers of one length make *rows*: the elements at one position belong together, as a key and its value do.

use crate::bytes::Bytes;
use crate::plane::Plane;
use crate::problem::BufferLayout;
use crate::protocol::Comparison;
use std::cmp::Ordering;
use std::sync::Arc;
use tune_core::with_number;

/// Written buffers that are compared together. Only unordered ones have company.
pub struct Group {
    /// Their positions among the written buffers.
    pub members: Vec<usize>,
    pub is_unordered: bool,
}

/// A buffer of a group, with what it holds.
pub type Member<'a> = (&'a Bytes, &'a BufferLayout);

/// Puts each of the `written` buffers in a group, unless it is skipped. `comparisons` has one for each of their planes.
pub fn groups(written: &[&BufferLayout], mut comparisons: &[Comparison]) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for (at, layout) in written.iter().enumerate() {
        let own = comparisons.split_off(..layout.planes().len()).unwrap_or_default();
        let Some(&Comparison { is_unordered, is_skipped: false, .. }) = own.first() else { continue };
        // An optional buffer that is absent has no elements, whatever its length would be.
        let has_its_length =
            |other: &BufferLayout| (other.length_group, other.len) == (layout.length_group, layout.len);
        let may_join = is_unordered && layout.length_group.is_some();
        match groups
            .iter_mut()
            .find(|group| may_join && group.is_unordered && has_its_length(written[group.members[0]]))
        {
            Some(group) => group.members.push(at),
            None => groups.push(Group { members: vec![at], is_unordered }),
        }
    }
    groups
}

/// The `outputs` in the `written` buffers, with the rows of each unordered group [`sorted`].
pub fn with_rows_sorted(outputs: &[Arc<Bytes>], written: &[&BufferLayout], groups: &[Group]) -> Vec<Arc<Bytes>> {
    let mut all = outputs.to_vec();
    for Group { members, .. } in groups.iter().filter(|group| group.is_unordered) {
        let in_order = sorted(&members.iter().map(|at| (&*outputs[*at], written[*at])).collect::<Vec<_>>());
        members.iter().zip(in_order).for_each(|(at, contents)| all[*at] = Arc::new(contents));
    }
    all
}

/// How many numbers make a row of these buffers.
pub fn row_width<'a>(layouts: impl Iterator<Item = &'a BufferLayout>) -> usize {
    layouts.flat_map(BufferLayout::planes).map(|plane| plane.field.width()).sum()
}

/// The buffers with their rows in ascending order, and NaNs last. Rows go by their integers first, which no rounding moves.
pub fn sorted(members: &[Member]) -> Vec<Bytes> {
    let mut planes: Vec<(Plane, Option<Bytes>, &Bytes)> = Vec::new();
    for (contents, layout) in members {
        planes.extend(layout.planes().into_iter().map(|plane| (plane.clone(), plane.extract(contents), *contents)));
    }
    planes.sort_by_key(|(plane, ..)| plane.number().is_float());
    let orders: Vec<_> =
        planes.iter().map(|(plane, extracted, whole)| order(plane, extracted.as_ref().unwrap_or(whole))).collect();
    let mut rows: Vec<usize> = (0..members.first().map_or(0, |(_, layout)| layout.len)).collect();
    rows.sort_unstable_by(|a, b| first_unequal(orders.iter().map(|order| order(*a, *b))));
    let in_order = |(contents, layout): &Member| {
        let (bytes, size) = (contents.bytes(), layout.element_bytes());
        Bytes::copied(&rows.iter().map(|at| &bytes[at * size..][..size]).collect::<Vec<_>>().concat())
    };
    members.iter().map(in_order).collect()
}

/// Orders two elements, given by their positions, by one plane's numbers.
fn order<'a>(plane: &Plane, numbers: &'a Bytes) -> Box<dyn Fn(usize, usize) -> Ordering + 'a> {
    let width = plane.field.width();
    with_number!(plane.number(), T => {
        let numbers = numbers.get::<T>();
        let order = |a: T, b: T| {
            let as_nan = |value: T| ((value as f64).is_nan(), value.to_ne_bytes());
            a.partial_cmp(&b).unwrap_or_else(|| as_nan(a).cmp(&as_nan(b)))
        };
        Box::new(move |a: usize, b: usize| {
            first_unequal((0..width).map(|lane| order(numbers[a * width + lane], numbers[b * width + lane])))
        }) as Box<dyn Fn(usize, usize) -> Ordering>
    })
}

fn first_unequal(mut orders: impl Iterator<Item = Ordering>) -> Ordering {
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// A hash that is the same for every order of the rows. It takes one pass, where sorting takes many.
pub fn order_free_hash(members: &[Member]) -> u64 {
    let buffers: Vec<_> = members.iter().map(|(contents, layout)| (contents.bytes(), layout.element_bytes())).collect();
    let (buffers, rows) = (&buffers[..], members.first().map_or(0, |(_, layout)| layout.len));
    let (mut sum, mut row) = (0u64, 0);
    while row < rows {
        let (mut hash, mut buffer) = (0u64, 0);
        while buffer < buffers.len() {
            let (bytes, size) = buffers[buffer];
            let (mut at, end) = (row * size, (row + 1) * size);
            while at < end {
                hash = (hash ^ bytes[at] as u64 ^ hash >> 29).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
                at += 1;
            }
            buffer += 1;
        }
        sum = sum.wrapping_add((hash ^ hash >> 32).wrapping_mul(0xBF58_476D_1CE4_E5B9));
        row += 1;
    }
    sum
}
