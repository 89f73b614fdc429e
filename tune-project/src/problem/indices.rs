//! Makes a file's indices fit a smaller call, keeping what can be seen of their meaning.

/// `len` indices like `values`, which are positions below a size that is now `bound[1]` and was `bound[0]`. They stay
/// ascending or distinct if they were. Offsets that ended at the size still do, and -1 stays what it is.
pub fn shrunk(values: &[i64], len: usize, bound: [i64; 2]) -> Vec<i64> {
    let [old, new] = bound.map(|size| size.max(1));
    let scaled = |at: usize| {
        let value = values[(at * (values.len() - 1)).checked_div(len - 1).unwrap_or(0)];
        if value < 0 { value } else { (value as i128 * new as i128 / old as i128).min(bound[1].into()) as i64 }
    };
    let first = || values.iter().copied().cycle().take(len);
    let mut in_order = Vec::from_iter(first());
    in_order.sort_unstable();
    let are_distinct = in_order.windows(2).all(|pair| pair[0] < pair[1]) && in_order.first() >= Some(&0);
    match values.is_sorted() {
        true if values.last() == Some(&old) || !are_distinct => (0..len).map(scaled).collect(),
        _ if are_distinct && len as i64 <= new => {
            first().map(|value| in_order.partition_point(|it| *it < value) as i64).collect()
        }
        _ => first().map(|value| if value < 0 { value } else { value % new }).collect(),
    }
}

/// The position among `sizes` of the one that `values` are positions in: the least that they are within.
pub fn bounding_size(values: &[i64], sizes: &[i64]) -> Option<usize> {
    // Offsets end just past the last position.
    let needed = values.iter().max()? + i64::from(!values.is_sorted());
    (0..sizes.len()).filter(|at| sizes[*at] >= needed).min_by_key(|at| sizes[*at])
}

#[test]
fn offsets_columns_and_permutations_stay_what_they_are() {
    let (starts, columns, order) = ([0, 4, 4, 5, 8], [3, 0, -1, 2, 3, 3, 1, 0], [5, 2, 0, 4, 1, 3]);
    assert_eq!([&starts[..], &columns].map(|values| bounding_size(values, &[4, 8])), [Some(1), Some(0)]);
    assert_eq!(shrunk(&starts, 3, [8, 6]), [0, 3, 6]);
    assert_eq!((shrunk(&starts, 3, [8, 0]), shrunk(&starts, 1, [8, 6])), (vec![0; 3], vec![0]));
    assert_eq!(shrunk(&columns, 6, [4, 2]), [1, 0, -1, 0, 1, 1]);
    assert_eq!(shrunk(&order, 4, [6, 4]), [3, 1, 0, 2]);
    assert_eq!(shrunk(&[0, 1, 2, 3], 3, [4, 3]), [0, 1, 2]);
    assert_eq!((shrunk(&order, 0, [6, 0]), bounding_size(&order, &[5])), (vec![], None));
}
