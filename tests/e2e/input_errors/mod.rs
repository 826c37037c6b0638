//! Input is read whole or refused, is never overwritten, and keeps its passwords.

mod half_read;
mod other_inventories;
mod outputs;
mod typed_passwords;
