//! Why a description does not make a space.

use std::fmt;

/// Why [`SpaceBuilder::build`](super::SpaceBuilder::build) failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SpaceError {
    /// No configuration is valid.
    Empty {
        /// The label of the first constraint that leaves nothing, given those before it.
        constraint: String,
    },
    /// There are too many combinations to check, and none of those tried was valid.
    NoneFound {
        /// The label of the constraint that rejected most.
        constraint: String,
    },
    /// A dimension has no values, too many, or one that is not finite.
    Values {
        /// Its name.
        dimension: String,
    },
    /// A constraint uses a dimension that is not there, or a condition one that is not earlier.
    Uses {
        /// Its label.
        constraint: String,
    },
    /// There are more dimensions than a search can handle.
    TooManyDimensions {
        /// How many were given.
        count: usize,
    },
}

pub(super) const MAX_VALUES: u32 = 1 << 16;
pub(super) const MAX_DIMENSIONS: usize = 256;

impl fmt::Display for SpaceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty { constraint } => {
                write!(f, "no configuration is left after `{constraint}`; loosen it or add values that satisfy it")
            }
            Self::NoneFound { constraint } => write!(
                f,
                "no valid configuration was found, and there are too many to try them all; \
                 `{constraint}` rejected most, so loosen it or split it into constraints on fewer parameters"
            ),
            Self::Values { dimension } => write!(f, "`{dimension}` needs from 1 to {MAX_VALUES} values, all finite"),
            Self::Uses { constraint } => write!(f, "`{constraint}` uses a parameter that is not declared before it"),
            Self::TooManyDimensions { count } => {
                write!(f, "{count} parameters are more than the limit of {MAX_DIMENSIONS}")
            }
        }
    }
}

impl std::error::Error for SpaceError {}
