//! Buffers whose elements may come in any order.

use crate::bytes::Bytes;
use crate::plane::Plane;
use crate::problem::BufferLayout;
use std::cmp::Ordering;
use tune_core::with_number;

/// A buffer's elements in ascending order, with NaNs last. Structs go by their integers first, which no rounding moves.
pub fn sorted(contents: &Bytes, layout: &BufferLayout) -> Bytes {
    let mut planes = layout.planes();
    planes.sort_by_key(|plane| plane.number().is_float());
    let extracted: Vec<Option<Bytes>> = planes.iter().map(|plane| plane.extract(contents)).collect();
    let numbers = extracted.iter().map(|numbers| numbers.as_ref().unwrap_or(contents));
    let orders: Vec<_> = planes.iter().zip(numbers).map(|(plane, numbers)| order(plane, numbers)).collect();
    let mut elements: Vec<usize> = (0..layout.len).collect();
    elements.sort_unstable_by(|a, b| first_unequal(orders.iter().map(|order| order(*a, *b))));
    let size = layout.element_bytes();
    Bytes::copied(&elements.iter().map(|at| &contents.bytes()[at * size..][..size]).collect::<Vec<_>>().concat())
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

/// A hash that is the same for every order of the elements. It takes one pass, where sorting takes many.
pub fn order_free_hash(contents: &Bytes, layout: &BufferLayout) -> u64 {
    let (bytes, size) = (contents.bytes(), layout.element_bytes());
    let (mut sum, mut element, mut at) = (0u64, 0u64, 0);
    while at < bytes.len() {
        element = (element ^ bytes[at] as u64 ^ element >> 29).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        at += 1;
        if at % size == 0 {
            sum = sum.wrapping_add((element ^ element >> 32).wrapping_mul(0xBF58_476D_1CE4_E5B9));
            element = 0;
        }
    }
    sum
}
