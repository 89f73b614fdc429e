//! Searches a space of kernel configurations.
