//! A host program's `main`: reads the arguments, calls the function, and writes them back.
//!
//! For each call there is, both ways, one message of the workers' protocol: a line that ends in the blobs' lengths, and then the blobs.
//! It is compiled in the user's edition, and with nothing but `std`.

use std::io::{self, BufRead, Read, Write};
use std::time::Instant;

/// Begins a message. The function may print on the same stream.
const MARK: &str = "\u{1}tune ";
/// References are written without a thought for the stack.
const STACK_BYTES: usize = 256 << 20;
/// The exit status after an answer. It is not 0, with which a function may end its process before it returns.
const ANSWERED: i32 = 87;

/// One argument's bytes, aligned for any element type.
pub struct Argument {
    blocks: Vec<Block>,
    bytes: usize,
}

#[derive(Clone, Copy)]
#[repr(C, align(256))]
struct Block([u8; 256]);

impl Argument {
    /// Its elements, each of which takes `size` bytes.
    ///
    /// # Safety
    /// `T` has no padding, and the bytes are values of it.
    pub unsafe fn slice<T>(&mut self, size: usize) -> &mut [T] {
        let name = std::any::type_name::<T>();
        assert!(std::mem::size_of::<T>() == size, "`{}` is not the type that the launch function takes", name);
        assert!(std::mem::align_of::<T>() <= std::mem::align_of::<Block>());
        // SAFETY: the blocks hold this many bytes and are aligned, and the caller vouches for the type.
        unsafe { std::slice::from_raw_parts_mut(self.blocks.as_mut_ptr().cast(), self.bytes / size) }
    }

    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: any byte is a `u8`.
        unsafe { self.slice(1) }
    }
}

/// Runs `call` on each message's arguments. Gives back those at the positions in `changed`, and then its result.
pub fn serve(call: fn(&mut [Argument]) -> bool, changed: &[usize]) -> io::Result<()> {
    std::panic::set_hook(Box::new(report_panic));
    #[cfg(unix)]
    fork_for_each_call()?;
    let mut arguments = receive()?;
    let timed = move || {
        let started = Instant::now();
        let is_accepted = call(&mut arguments);
        (arguments, is_accepted, started.elapsed())
    };
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(timed)?;
    let (mut arguments, is_accepted, time) = thread.join().map_err(|_| io::Error::other("the function unwound"))?;
    let verdict = [u8::from(is_accepted)];
    let changed = arguments.iter_mut().enumerate().filter(|(position, _)| changed.contains(position));
    let mut blobs: Vec<&[u8]> = changed.map(|(_, argument)| &*argument.bytes()).collect();
    blobs.push(&verdict);
    send(&time.as_nanos().to_string(), &blobs)?;
    std::process::exit(ANSWERED)
}

/// Returns in one child process after another, each of which makes one call. So every call begins with the program's
/// `static`s as they were compiled, for far less than it costs to start the program. When a child ends without having
/// answered, this process ends in the same way.
#[cfg(unix)]
fn fork_for_each_call() -> io::Result<()> {
    use std::ffi::c_int;
    use std::os::unix::process::ExitStatusExt;
    unsafe extern "C" {
        fn fork() -> c_int;
        fn waitpid(child: c_int, status: *mut c_int, options: c_int) -> c_int;
        fn signal(signal: c_int, handler: usize) -> usize;
        fn raise(signal: c_int) -> c_int;
        #[cfg(target_os = "linux")]
        fn prctl(option: c_int, ...) -> c_int;
    }
    loop {
        // SAFETY: this process has one thread, so the child inherits no lock that is held.
        let child = unsafe { fork() };
        if child == 0 {
            // SAFETY: the call touches no memory. It is `PR_SET_PDEATHSIG` with `SIGKILL`: die with the parent.
            #[cfg(target_os = "linux")]
            let _ = unsafe { prctl(1, 9 as std::ffi::c_ulong) };
            return Ok(());
        }
        let mut status = 0;
        // SAFETY: the call writes one `int`.
        if child < 0 || unsafe { waitpid(child, &mut status, 0) } < 0 {
            return Err(io::Error::last_os_error());
        }
        let status = std::process::ExitStatus::from_raw(status);
        if let Some(fatal) = status.signal() {
            // SAFETY: the handler 0 is `SIG_DFL`, with which the signal ends this process as it did the child.
            unsafe { (signal(fatal, 0), raise(fatal)) };
        }
        if status.code() != Some(ANSWERED) {
            std::process::exit(status.code().unwrap_or(1));
        }
    }
}

/// The first panic on any thread ends the program, with its place and its text as the one blob.
fn report_panic(panic: &std::panic::PanicHookInfo) {
    let payload = panic.payload();
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    let place = panic.location().map(|at| format!("{}:{}", at.file(), at.line())).unwrap_or_default();
    let _ = send("null", &[format!("{}: {}", place, text.unwrap_or("no message")).as_bytes()]);
    std::process::exit(101)
}

fn receive() -> io::Result<Vec<Argument>> {
    let (mut input, mut line) = (io::stdin().lock(), String::new());
    while !line.starts_with(MARK) {
        line.clear();
        if input.read_line(&mut line)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let lengths = line.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse::<usize>);
    let read = |bytes: usize| {
        let mut argument = Argument { blocks: vec![Block([0; 256]); bytes.div_ceil(256)], bytes };
        input.read_exact(argument.bytes()).map(|()| argument)
    };
    lengths.map(read).collect()
}

fn send(body: &str, blobs: &[&[u8]]) -> io::Result<()> {
    let mut output = io::stdout().lock();
    write!(output, "\n{}[{},{:?}]\n", MARK, body, blobs.iter().map(|blob| blob.len()).collect::<Vec<_>>())?;
    blobs.iter().try_for_each(|blob| output.write_all(blob))?;
    output.flush()
}
