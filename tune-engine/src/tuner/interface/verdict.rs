//! What verifying says of a configuration.

use super::error::{Cause, Error};
use super::evidence::SeenFault;
use crate::outcome::Rejection;

/// What verifying says of a configuration, in one call or in all that were tried.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// It gave the right output wherever it ran.
    Right,
    /// Its own output is taken as the right one. It repeats that, and stays within its buffers.
    IsReference,
    /// It did harm, which a launch would not notice.
    Wrong(SeenFault),
    /// It does not compile, or exceeds a limit. A launch would see that, and pass over it.
    Refused(Rejection),
    /// Nothing is known of it, for this reason.
    Unchecked(Error),
}

impl Verdict {
    /// Whether it is [`Right`](Self::Right) or [`IsReference`](Self::IsReference).
    pub fn is_right(&self) -> bool {
        matches!(self, Self::Right | Self::IsReference)
    }

    /// What it did, if it is wrong.
    pub(crate) fn fault(&self) -> Option<&SeenFault> {
        if let Self::Wrong(seen) = self { Some(seen) } else { None }
    }

    /// The cause for which it is unchecked, if it is that and has one.
    pub(crate) fn cause(&self) -> Option<&Cause> {
        match self {
            Self::Unchecked(Error::Failed(failure)) => Some(&failure.cause),
            _ => None,
        }
    }
}
