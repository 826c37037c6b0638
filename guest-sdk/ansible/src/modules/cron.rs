use super::{Arguments, Module, Step, Work};
use crate::project;
use crate::stop::Result;

pub const CRON: Module = Module {
    names: "cron",
    arguments: "name job|value state user cron_file minute hour day|dom month weekday|dow special_time disabled env insertafter insertbefore backup",
    translate: cron,
};

const FIELDS: [(&str, &str); 5] = [
    ("minute", "minute"),
    ("hour", "hour"),
    ("day", "day_of_month"),
    ("month", "month"),
    ("weekday", "day_of_week"),
];

fn cron(args: &Arguments) -> Result<Work> {
    args.only_as("backup=false")?;
    let (name, present) = (args.required("name")?, args.is_present()?);
    let mut step;
    if args.is("env", false)? {
        step = Step::new("crontab.variable")
            .with("variable", name)
            .with("value", present.then(|| args.required("job")).transpose()?);
        step = step
            .with("insert_after", args.filled("insertafter")?)
            .with("insert_before", args.filled("insertbefore")?);
    } else {
        // What is absent goes by its name alone.
        let command = if present { args.required("job")? } else { format!("# {name}") };
        step = Step::new("crontab.crontab")
            .with("cron_name", name.trim())
            .with("command", command)
            .with("marker", "#Ansible: ");
        step = step
            .with("special_time", args.filled("special_time")?.map(|time| format!("@{time}")))
            .with("enabled", !args.is("disabled", false)?);
        for (given, field) in FIELDS {
            step = step.with(field, args.filled(given)?);
        }
    }
    let file = args.filled("cron_file")?.map(|file| project::join("/etc/cron.d", &file));
    Ok(step.with("present", present).with("user", args.filled("user")?).with("file", file).into())
}
