//! One module per subcommand.

pub(crate) mod doctor;
pub(crate) mod replay;
pub(crate) mod space;
