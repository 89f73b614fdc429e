//! Reaches a worker that another program starts, such as a sanitizer. That program need not hand its standard streams
//! on, so the worker connects to a socket whose path it finds in the environment.

use std::fs::{self, DirBuilder};
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

/// A socket for one worker, in a folder that only this user can enter.
pub struct Socket {
    listener: UnixListener,
    folder: Folder,
}

/// The socket's folder, which is removed on drop.
pub struct Folder(PathBuf);

impl Socket {
    pub fn create() -> io::Result<Self> {
        // A socket's path has about a hundred bytes at most, and the temporary folder's may be longer.
        let created = Self::create_in(&std::env::temp_dir()).or_else(|_| Self::create_in(Path::new("/tmp")));
        created.map_err(|cause| io::Error::new(cause.kind(), format!("cannot create a socket in /tmp: {cause}")))
    }

    fn create_in(parent: &Path) -> io::Result<Self> {
        let path = std::path::absolute(parent.join(format!("tune-worker-{:016x}", fastrand::u64(..))))?;
        DirBuilder::new().mode(0o700).create(&path)?;
        let folder = Folder(path);
        Ok(Self { listener: UnixListener::bind(folder.socket())?, folder })
    }

    pub fn path(&self) -> PathBuf {
        self.folder.socket()
    }

    /// Gives pipes to and from the worker at once, though it has yet to connect. The one from it ends only when
    /// `wrapper_output` has ended too, which tells that the program around the worker has finished its own work.
    pub fn into_pipes(
        self,
        mut wrapper_output: impl Read + Send + 'static,
    ) -> io::Result<(PipeWriter, PipeReader, Folder)> {
        let ((mut requests, to_worker), (from_worker, mut replies)) = (io::pipe()?, io::pipe()?);
        let (listener, held_open) = (self.listener, replies.try_clone()?);
        let wake_path = self.folder.socket();
        std::thread::spawn(move || {
            relay(&mut wrapper_output, &mut io::sink());
            // If no worker ever connected, this ends the wait for one.
            let _ = UnixStream::connect(wake_path);
            drop(held_open);
        });
        std::thread::spawn(move || {
            let Ok((stream, _)) = listener.accept() else { return };
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    relay(&mut requests, &mut &stream);
                    let _ = stream.shutdown(Shutdown::Write);
                    drop(requests);
                });
                relay(&mut &stream, &mut replies);
                drop(replies);
            });
        });
        Ok((to_worker, from_worker, self.folder))
    }
}

/// Passes bytes on until either side closes. `io::copy` would not do: on Linux it splices, and a splice that waits for
/// a socket locks the pipe, whose reader then cannot take the reply that is already there.
fn relay(from: &mut impl Read, to: &mut impl Write) {
    let mut bytes = vec![0; 1 << 16];
    loop {
        match from.read(&mut bytes) {
            Ok(count @ 1..) if to.write_all(&bytes[..count]).is_ok() => {}
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            _ => return,
        }
    }
}

impl Folder {
    fn socket(&self) -> PathBuf {
        self.0.join("socket")
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // A thread may still wait for a worker that was killed before it connected.
        let _ = UnixStream::connect(self.socket());
        let _ = fs::remove_dir_all(&self.0);
    }
}
