//! A launch on parts of two buffers.

use tune_runtime::{Queue, Result};

fn main() -> Result<()> {
    let queue = Queue::open()?;
    let x = queue.upload(&[[2.0f32; 1024], [3.0; 1024]].concat())?;
    let mut y = queue.zeros::<f32>(3072)?;

    interop::square(&queue, 1024, &x.slice(1024..)?, &mut y.slice_mut(1024..2048)?)?;

    assert_eq!(queue.download(&y)?, [[0.0; 1024], [9.0; 1024], [0.0; 1024]].concat());
    println!("squared a slice on {}", queue.device());
    Ok(())
}
