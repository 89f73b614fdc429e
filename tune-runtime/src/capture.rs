//! Saves the arguments of real launches, to tune on.

use crate::Queue;
use crate::buffer::View;
use crate::launch::call::{CompiledCall, Length, Shape};
use npyz::WriterBuilder;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};
use tune_core::Number;
use tune_core::variables::Variable;

/// The launches of one function that a process saves. A loop over many sizes should not fill the disk.
const MOST_LAUNCHES: usize = 16;

static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| Variable::Capture.value().map(PathBuf::from));
/// The keys that have been saved, by the address of the function's table.
static SAVED: Mutex<BTreeMap<usize, BTreeSet<Vec<Option<i64>>>>> = Mutex::new(BTreeMap::new());

/// What a `workload(..)` needs of one argument.
pub enum Argument<'a> {
    /// Anything but a buffer.
    Scalar(&'a dyn std::fmt::Debug),
    /// A buffer that is only written, or that is packed and so cannot give a workload its plain data.
    Unsaved {
        /// Its position among the buffers.
        index: usize,
    },
    /// A buffer that is read.
    Buffer {
        /// Its position among the buffers.
        index: usize,
        /// Where it is.
        view: View,
        /// The name of its numbers' type. Structs are saved as bytes.
        number: &'static str,
    },
}

/// Saves a launch if `TUNE_CAPTURE` asks and none with its key has been. A failure is only reported: the program
/// goes on as it would have.
///
/// # Safety
/// Each view is of a buffer that is borrowed.
pub unsafe fn capture(queue: &Queue, call: &dyn CompiledCall, crate_root: &str, arguments: &[(&str, Argument)]) {
    let Some(folder) = &*FOLDER else { return };
    let function = &call.table().function;
    let is_sound = |(_, argument): &(&str, Argument)| match argument {
        Argument::Buffer { index, view, .. } => {
            queue.takes(view.owner) && bytes(call, *index).is_some_and(|bytes| bytes <= view.bytes)
        }
        Argument::Scalar(_) | Argument::Unsaved { .. } => true,
    };
    // The launch itself refuses a buffer that is short or foreign.
    if !arguments.iter().all(is_sound) {
        return;
    }
    let mut saved = SAVED.lock().unwrap_or_else(PoisonError::into_inner);
    let keys = saved.entry(std::ptr::from_ref(call.table()).addr()).or_default();
    let is_absent = |buffer: usize| call.shape(buffer) == Some(Shape::Absent);
    let absences = (0..function.buffers.len()).map(|buffer| Some(is_absent(buffer).into()));
    let key = (0..function.keys).map(|key| call.key(key)).chain(absences).collect();
    if keys.len() == MOST_LAUNCHES || !keys.insert(key) {
        return;
    }
    let line = new_folder(folder, function.name).and_then(|folder| {
        let part = |(name, argument): &(&str, Argument)| match argument {
            Argument::Scalar(value) => Ok(format!("{name} = {value:?}")),
            Argument::Unsaved { .. } => Ok(format!("{name} = None")),
            Argument::Buffer { index, .. } if is_absent(*index) => Ok(format!("{name} = None")),
            Argument::Buffer { index, view, number } => {
                let (path, mut data) = (folder.join(format!("{name}.npy")), vec![0; bytes(call, *index).unwrap_or(0)]);
                if !data.is_empty() {
                    // SAFETY: the buffer is borrowed, and was found to be this queue's and this long.
                    let read = unsafe {
                        match call.shape(*index) {
                            Some(Shape::Image(shape)) => queue.copy_and_wait(view.used(false), || {
                                queue.stream().read_image(view.whole.handle, shape, &mut data)
                            }),
                            _ => queue.read_view(View { bytes: data.len(), ..*view }, &mut data),
                        }
                    };
                    read.map_err(io::Error::other)?;
                }
                save(&path, number, &data)?;
                let root = std::path::absolute(crate_root)?;
                Ok(format!("{name} = {:?}", path.strip_prefix(root).unwrap_or(&path).to_string_lossy()))
            }
        };
        // A workload says nothing of such a buffer if it is there.
        let is_named =
            |(_, argument): &&(&str, Argument)| !matches!(argument, Argument::Unsaved { index } if !is_absent(*index));
        Ok(arguments.iter().filter(is_named).map(part).collect::<io::Result<Vec<_>>>()?.join(", "))
    });
    let _ = match line {
        Ok(line) => {
            let packed = function.buffers.iter().filter(|buffer| buffer.is_packed).map(|buffer| buffer.name);
            let note = |name| {
                format!("\ntune: `{name}` is packed, and is not saved: give the workload a file of its plain data")
            };
            let notes: String = packed.map(note).collect();
            writeln!(
                io::stderr(),
                "tune: to tune `{}` on this launch, add\n    workload({line}),{notes}",
                function.name
            )
        }
        Err(cause) => {
            writeln!(io::stderr(), "tune: cannot capture `{}` in {}: {cause}", function.name, folder.display())
        }
    };
}

/// The bytes that a buffer's `#[len]` declares.
fn bytes(call: &dyn CompiledCall, buffer: usize) -> Option<usize> {
    call.length(buffer).and_then(Length::bytes)
}

/// A folder that did not exist, so that no earlier capture is overwritten.
fn new_folder(parent: &Path, function: &str) -> io::Result<PathBuf> {
    fs::create_dir_all(parent)?;
    let mut number = 0;
    loop {
        number += 1;
        let folder = std::path::absolute(parent.join(format!("{function}-{number}")))?;
        match fs::create_dir(&folder) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
            made => return made.map(|()| folder),
        }
    }
}

fn save(path: &Path, number: &str, data: &[u8]) -> io::Result<()> {
    // NumPy has no `bf16`, and an `f32` holds either half exactly.
    if let Some(half) = Number::from_name(number).filter(|number| number.is_half()) {
        let widen = |bytes: &[u8; 2]| tune_core::half::widen(half, u16::from_ne_bytes(*bytes)).to_ne_bytes();
        return save(path, "f32", &data.as_chunks().0.iter().flat_map(widen).collect::<Vec<_>>());
    }
    let mut file = BufWriter::new(File::create(path)?);
    macro_rules! write_as {
        ($($ty:ident)*) => {$(
            if number == stringify!($ty) {
                let (numbers, _) = data.as_chunks();
                let options = npyz::WriteOptions::new().default_dtype().shape(&[numbers.len() as u64]);
                let mut writer = options.writer(&mut file).begin_nd()?;
                writer.extend(numbers.iter().map(|bytes| $ty::from_ne_bytes(*bytes)))?;
                writer.finish()?;
            }
        )*};
    }
    write_as!(i8 i16 i32 i64 u8 u16 u32 u64 f32 f64);
    file.flush()
}
