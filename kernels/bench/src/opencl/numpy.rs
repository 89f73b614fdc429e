//! NumPy, in a process of its own that times itself.

use anyhow::{Context, Result};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

const NO_ANSWER: &str = "Python gave no answer\nhelp: name one that has NumPy with `--python`";

pub struct Numpy {
    process: Child,
    orders: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Numpy {
    pub fn start(python: &Path) -> Result<Self> {
        #[allow(clippy::disallowed_methods, reason = "the setting is OpenBLAS's")]
        if let Ok(core) = std::env::var("OPENBLAS_CORETYPE") {
            println!("OPENBLAS_CORETYPE holds NumPy to its kernels for {core}");
        }
        let mut command = Command::new(python);
        command.args(["-c", include_str!("numpy_peer.py")]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().with_context(|| format!("cannot start {}", python.display()))?;
        let (orders, answers) = process.stdin.take().zip(process.stdout.take()).context(NO_ANSWER)?;
        Ok(Self { process, orders, answers: BufReader::new(answers) })
    }

    /// Gives it two matrices, and returns their product. It takes turns among `copies` of `b`.
    pub fn load(
        &mut self,
        [m, n, k]: [u32; 3],
        a: &[f32],
        b: &[f32],
        transpose_b: bool,
        copies: usize,
    ) -> Result<Vec<f32>> {
        let mut order = format!("load {m} {n} {k} {} {copies}\n", u8::from(transpose_b)).into_bytes();
        order.extend(a.iter().chain(b).flat_map(|number| number.to_ne_bytes()));
        self.orders.write_all(&order).context(NO_ANSWER)?;
        let mut product = vec![0; 4 * m as usize * n as usize];
        self.answers.read_exact(&mut product).context(NO_ANSWER)?;
        Ok(product.as_chunks().0.iter().copied().map(f32::from_ne_bytes).collect())
    }

    /// Has it multiply them for the length of a turn, and returns the seconds of its fastest call.
    pub fn fastest_call(&mut self, turn: Duration) -> Result<f64> {
        writeln!(self.orders, "time {}", turn.as_secs_f64()).context(NO_ANSWER)?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer)?;
        answer.trim().parse().context(NO_ANSWER)
    }
}

impl Drop for Numpy {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
