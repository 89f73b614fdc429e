//! Finds a write outside an image.
//!
//! OpenCL leaves that undefined, and many drivers drop it, so no guard zone could show it. Instead a finalist also runs as a
//! second build of its program, in which `write_image*` prints the pixel if that is outside. A kernel has no other way
//! to report without a further parameter. The images are ordinary ones, and the build that is timed is not touched.

use crate::problem::BufferLayout;
use std::fmt::Write;

/// Begins each report, which goes on with the column, the row, the width and the height.
const MARK: &str = "tune: outside an image:";
/// Each function that writes a pixel, and the type of its colour.
const WRITERS: [(&str, &str); 4] =
    [("write_imagef", "float4"), ("write_imagei", "int4"), ("write_imageui", "uint4"), ("write_imageh", "half4")];

/// `source` with each write to an image checked; `None` if it has none.
pub fn checked_source(source: &str) -> Option<String> {
    let mut checks = String::new();
    for (name, colour) in WRITERS.into_iter().filter(|(name, _)| source.contains(name)) {
        let checked = |access: &str| {
            format!(
                "static void __attribute__((overloadable)) tune_{name}({access} image2d_t tune_to, int2 tune_at, {colour} tune_colour) {{
                    int2 tune_size = get_image_dim(tune_to);
                    if (tune_at.s0 >= 0 && tune_at.s1 >= 0 && tune_at.s0 < tune_size.s0 && tune_at.s1 < tune_size.s1)
                        {name}(tune_to, tune_at, tune_colour);
                    else
                        printf(\"\\n{MARK} %d %d %d %d\\n\", tune_at.s0, tune_at.s1, tune_size.s0, tune_size.s1);
                }}"
            )
        };
        let [begin, end] = match colour {
            "half4" => ["#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable", "#endif"],
            _ => ["", ""],
        };
        let (write_only, read_write) = (checked("__write_only"), checked("__read_write"));
        let _ = writeln!(
            checks,
            "{begin}\n{write_only}\n\
             #if __OPENCL_C_VERSION__ == 200 || __OPENCL_C_VERSION__ > 200 && defined(__opencl_c_read_write_images)\n\
             {read_write}\n#endif\n#undef {name}\n#define {name} tune_{name}\n{end}"
        );
    }
    (!checks.is_empty()).then(|| checks + source)
}

/// Describes the first write that a checked run reports in what it `printed`. The image is known only by its size.
pub fn describe_first<'a>(printed: &str, written: impl Iterator<Item = &'a BufferLayout>) -> Option<String> {
    let numbers = |line: &str| {
        let numbers: Option<Vec<i64>> = line.strip_prefix(MARK)?.split_whitespace().map(|it| it.parse().ok()).collect();
        <[i64; 4]>::try_from(numbers?).ok()
    };
    let [column, row, width, height] = printed.lines().find_map(numbers)?;
    let has_the_size =
        |layout: &&BufferLayout| layout.image.is_some_and(|it| [it.width as i64, it.height as i64] == [width, height]);
    let pixels: Vec<_> = written.filter(has_the_size).map(|it| format!("`{}({column}, {row})`", it.name)).collect();
    let pixel = if pixels.is_empty() { format!("pixel ({column}, {row})") } else { pixels.join(" or ") };
    Some(format!("it writes {pixel}, and the image is {width} by {height}"))
}

/// Calls `run`, and gives the start of what this process printed meanwhile. `None` if that cannot be caught.
#[cfg(unix)]
pub fn printed_during<T>(run: impl FnOnce() -> T) -> Option<(T, String)> {
    use std::io::Read;
    use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
    let print_to = |file: BorrowedFd| {
        // SAFETY: a null pointer flushes all of C's streams. The file is open, and takes the place of one that stays so.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::dup2(file.as_raw_fd(), libc::STDOUT_FILENO) >= 0
        }
    };
    let (usual, (mut reader, writer)) = (std::io::stdout().as_fd().try_clone_to_owned().ok()?, std::io::pipe().ok()?);
    print_to(writer.as_fd()).then_some(())?;
    drop(writer);
    // A thread empties the pipe, or a kernel that prints much would wait for ever. The wait for it is short, since
    // a program that the driver started may keep the pipe open.
    let (sender, start) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = reader.by_ref().take(MOST_PRINTED_BYTES).read_to_end(&mut bytes);
        let _ = sender.send(bytes);
        std::io::copy(&mut reader, &mut std::io::sink())
    });
    let result = run();
    assert!(print_to(usual.as_fd()), "the worker has lost its standard output");
    let bytes = start.recv_timeout(std::time::Duration::from_secs(5)).unwrap_or_default();
    Some((result, String::from_utf8_lossy(&bytes).into_owned()))
}

#[cfg(unix)]
const MOST_PRINTED_BYTES: u64 = 1 << 20;

#[cfg(not(unix))]
pub fn printed_during<T>(_run: impl FnOnce() -> T) -> Option<(T, String)> {
    None
}
