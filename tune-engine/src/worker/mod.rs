//! The worker process, in which candidates are compiled and run, so that one that crashes or hangs harms nothing.

mod allocator;
mod buffers;
mod compare;
mod expected;
mod flush;
mod guarded_buffer;
mod guards;
mod host_block;
mod image_writes;
mod matching;
mod server;
mod storage;

use crate::protocol::{self, Message, Reply, Request, Trouble};
use server::Server;
use std::ffi::OsStr;
use std::io::{self, BufReader, Read, Write};
use std::sync::mpsc;
use tune_core::variables::Variable;

/// If a tuner started this process as its worker, serves it and exits. Otherwise returns at once.
///
/// Call it first in the `main` of the program that a [`WorkerCommand`](crate::WorkerCommand) runs.
pub fn serve_if_worker() {
    let Some(address) = Variable::Worker.value() else { return };
    let (input, mut output) = connect(&address).unwrap_or_else(|cause| {
        eprintln!("cannot reach the tuner at {}: {cause}", address.display());
        std::process::exit(1)
    });
    let (sender, requests) = mpsc::channel::<Message<Request>>();
    // A thread of its own sees the tuner go even while a kernel hangs.
    std::thread::spawn(move || {
        let mut input = BufReader::new(input);
        while protocol::receive(&mut input).is_ok_and(|request| sender.send(request).is_ok()) {}
        crate::os::exit_at_once();
    });
    let mut server: Option<Server> = None;
    let mut earlier_trouble: Option<Trouble> = None;
    for Message { body, blobs } in requests {
        let (request, is_answered) = match body {
            Request::Unanswered(inner) => (Message { body: *inner, blobs }, false),
            body => (Message { body, blobs }, true),
        };
        let served = match (&earlier_trouble, &mut server, &request.body) {
            (Some(trouble), ..) => Err(trouble.clone()),
            (.., Request::Open { position, id }) => Server::open(*position, id).map(|opened| {
                server = Some(opened);
                Reply::Done.into()
            }),
            (.., Request::Exit) => {
                drop(server);
                std::process::exit(0)
            }
            (_, Some(server), _) => server.serve(request),
            (_, None, _) => Err(Trouble::Unable("no device is open".into())),
        };
        if !is_answered {
            earlier_trouble = served.err();
        } else if protocol::send(&mut output, &served.unwrap_or_else(|why| Reply::Failed(why).into())).is_err() {
            break;
        }
    }
    crate::os::exit_at_once();
}

/// The streams from and to the tuner.
fn connect(address: &OsStr) -> io::Result<(Box<dyn Read + Send>, Box<dyn Write>)> {
    match address {
        _ if address == protocol::ON_STANDARD_STREAMS => Ok((Box::new(io::stdin()), Box::new(io::stdout().lock()))),
        #[cfg(unix)]
        path => {
            let stream = std::os::unix::net::UnixStream::connect(path)?;
            Ok((Box::new(stream.try_clone()?), Box::new(stream)))
        }
        #[cfg(not(unix))]
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}
