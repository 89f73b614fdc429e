//! Parts of a buffer, and its bytes as other types.

use crate::{add, refused};
use tune_runtime::{ErrorKind, Queue, Result};

#[test]
fn the_host_copies_at_any_element_and_a_launch_needs_the_alignment() -> Result<()> {
    let queue = Queue::open()?;
    for copies in [queue.clone(), queue.sibling()?, queue.clone()] {
        let (x, mut tokens) = (queue.upload(&[1; 8])?, queue.upload(&Vec::from_iter(0..1024))?);
        copies.write(&mut tokens.slice_mut(301..)?.slice_mut(1..)?, &[-1, -2])?;
        assert_eq!(copies.download(&tokens.slice(3..4)?)?, [3]);
        assert_eq!(copies.download(&tokens.slice(300..)?.slice(1..=4)?)?, [301, -1, -2, 304]);
        assert_eq!(copies.download_later(&tokens.slice(1024..)?)?.wait()?, []);

        refused(add(&queue, 8, 0, 0, &x, &mut tokens.slice_mut(1..)?), ErrorKind::Argument, "4 bytes past a multiple");
        add(&queue, 0, 0, 0, &x.slice(3..)?, &mut tokens.slice_mut(1..1)?)?;
        refused(copies.write(&mut tokens.slice_mut(5..7)?, &[0; 3]), ErrorKind::Argument, "2 elements, fewer than 3");
        assert_eq!(queue.download(&tokens.slice(..8)?)?, Vec::from_iter(0..8));
    }
    Ok(())
}

#[test]
fn two_halves_of_an_arena_of_bytes_are_a_launchs_input_and_output() -> Result<()> {
    let queue = Queue::open()?;
    let mut arena = queue.zeros::<u8>(8192)?;
    let (mut front, mut back) = arena.split_at_mut(4096)?;
    queue.write(&mut front.cast_mut::<i32>()?, &[5; 1024])?;
    add(&queue, 1024, 1, 1, &front.cast::<i32>()?, &mut back.cast_mut()?)?;
    add(&queue, 1000, 0, 0, &back.cast::<i32>()?, &mut front.cast_mut()?)?;
    assert_eq!(queue.download(&arena.cast::<i32>()?)?, [&[11; 1000][..], &[5; 24], &[6; 1024]].concat());
    assert_eq!(queue.download(&arena.slice(4096..4104)?.cast::<[i32; 2]>()?)?, [[6, 6]]);
    Ok(())
}

#[test]
fn a_view_that_cannot_be_is_refused() -> Result<()> {
    let mut bytes = Queue::open()?.zeros::<u8>(10)?;
    let is_refused = |outcome, why| refused(outcome, ErrorKind::Argument, why);
    is_refused(bytes.slice(..11).map(drop), "not inside a buffer of 10");
    is_refused(bytes.slice(2..)?.slice(..=8).map(drop), "not inside a buffer of 8");
    is_refused(bytes.slice(..=usize::MAX).map(drop), "not inside");
    is_refused(bytes.split_at_mut(11).map(drop), "not inside");
    is_refused(bytes.cast::<f32>().map(drop), "10 bytes are not a whole number of `f32`");
    is_refused(bytes.slice(2..)?.cast::<f32>().map(drop), "2 bytes past a multiple of 4");
    is_refused(bytes.cast::<[u8; 0]>().map(drop), "not a whole number");
    let (front, back) = bytes.split_at_mut(10)?;
    assert_eq!((front.cast::<u16>()?.len(), back.cast::<f64>()?.is_empty()), (5, true));
    Ok(())
}

#[test]
fn a_launch_gets_its_own_buffers_whatever_the_last_one_had() -> Result<()> {
    let queue = Queue::open()?;
    let mut arena = queue.zeros::<i32>(2048)?;
    // Drivers soon give a dropped buffer's handle to another, and there are more slices than are kept.
    for round in 1..=1100 {
        let x = queue.upload(&[round])?;
        add(&queue, 1, 0, 0, &x, &mut arena.slice_mut(1024..1025 + round as usize % 1023)?)?;
        add(&queue, 1, 0, 0, &x, &mut arena.slice_mut(..1025 + round as usize % 2)?)?;
    }
    let sums = queue.download(&arena)?;
    assert_eq!([sums[0], sums[1024]], [1100 * 1101 / 2; 2]);
    Ok(())
}
