//! One module per subcommand.

pub(crate) mod check;
pub(crate) mod clean;
pub(crate) mod devices;
pub(crate) mod doctor;
pub(crate) mod prune;
pub(crate) mod replay;
pub(crate) mod show;
pub(crate) mod space;
pub(crate) mod tune;
