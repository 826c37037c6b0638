//! Input is read whole, or refused.
