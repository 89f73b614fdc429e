//! Streams chunks through one buffer. While a chunk is squared on one queue, a second brings the next and takes the last.

use tune_runtime::{Download, Queue, Result};

const CHUNK: usize = 1 << 14;

fn main() -> Result<()> {
    let input: Vec<f32> = (0..10 * CHUNK + 123).map(|at| (at % 4001) as f32).collect();
    let queue = Queue::open()?;
    let copies = queue.sibling()?;
    let mut buffer = queue.zeros::<f32>(4 * CHUNK)?;
    let (mut inputs, mut outputs) = buffer.split_at_mut(2 * CHUNK)?;

    let (mut downloads, mut last) = (Vec::new(), None);
    for (number, chunk) in input.chunks(CHUNK).enumerate() {
        // Chunks take turns in two places. Each call waits, on the device, only for those that used its place before.
        let start = number % 2 * CHUNK;
        let place = start..start + chunk.len();
        copies.write(&mut inputs.slice_mut(place.clone())?, chunk)?;
        let (x, mut y) = (inputs.slice(place.clone())?, outputs.slice_mut(place.clone())?);
        interop::square(&queue, chunk.len() as u32, &x, &mut y)?;
        // This chunk's download would wait for its kernel, and hold up the next chunk's upload. So it comes a turn later.
        if let Some(before) = last.replace(place) {
            downloads.push(copies.download_later(&outputs.slice(before)?)?);
        }
    }
    if let Some(last) = last {
        downloads.push(copies.download_later(&outputs.slice(last)?)?);
    }

    let output = downloads.into_iter().map(Download::wait).collect::<Result<Vec<_>>>()?.concat();
    assert!(output.into_iter().eq(input.iter().map(|x| x * x)));
    println!("squared {} chunks on {}", input.len().div_ceil(CHUNK), queue.device());
    Ok(())
}
