//! The worker process, in which candidates are compiled and run, so that one that crashes or hangs harms nothing.

mod bench;
mod case;
mod compare;
mod fill;
mod guarded;
mod npy;
pub mod protocol;

use bench::Bench;
use protocol::{Bytes, Reply, Request};
use std::sync::mpsc;

/// If a tuner started this process as its worker, serves it and exits. Otherwise returns at once.
///
/// Call it first in the `main` of the program that a [`WorkerCommand`](crate::WorkerCommand) runs.
pub fn serve_if_worker() {
    if std::env::var_os(protocol::VARIABLE).is_none() {
        return;
    }
    let (sender, requests) = mpsc::channel::<(Request, Vec<Bytes>)>();
    // A thread of its own sees the tuner go even while a kernel hangs.
    std::thread::spawn(move || {
        let mut input = std::io::stdin().lock();
        while protocol::receive(&mut input).is_ok_and(|request| sender.send(request).is_ok()) {}
        crate::pool::os::exit_at_once();
    });
    let mut bench: Option<Bench> = None;
    for (request, blobs) in requests {
        let served = match (&mut bench, request) {
            (_, Request::Open { position, id }) => Bench::open(position, &id).map(|opened| {
                bench = Some(opened);
                (Reply::Done, Vec::new())
            }),
            (Some(bench), request) => bench.serve(request, blobs),
            (None, _) => Err(Reply::Unable("no device is open".into())),
        };
        let (reply, blobs) = served.unwrap_or_else(|reply| (reply, Vec::new()));
        if protocol::send(&mut std::io::stdout().lock(), &reply, &blobs).is_err() {
            break;
        }
    }
    crate::pool::os::exit_at_once();
}
