//! A group with its valid combinations, listed if that was affordable.

use super::diagram::Diagram;
use super::group::Group;
use super::unlisted::FoundMembers;

pub(super) struct SolvedGroup {
    pub group: Group,
    pub members: Members,
}

/// What is known of a group's valid combinations.
pub(super) enum Members {
    Listed(Diagram),
    Unlisted(FoundMembers),
}
