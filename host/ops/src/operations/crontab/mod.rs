mod job;
mod schedule;
mod table;

pub use job::Crontab;
