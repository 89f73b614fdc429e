//! One module per subcommand.

pub(crate) mod bench;
pub(crate) mod check;
pub(crate) mod clean;
pub(crate) mod compile_hosts;
pub(crate) mod devices;
pub(crate) mod doctor;
pub(crate) mod export;
pub(crate) mod init;
pub(crate) mod merge;
pub(crate) mod prune;
pub(crate) mod record;
pub(crate) mod replay;
pub(crate) mod report;
pub(crate) mod show;
pub(crate) mod space;
#[allow(clippy::disallowed_methods, reason = "its lock is an empty file")]
pub(crate) mod submit;
pub(crate) mod t1;
pub(crate) mod tune;
pub(crate) mod verify;
