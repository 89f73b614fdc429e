//! What every part of `tune` agrees on.
