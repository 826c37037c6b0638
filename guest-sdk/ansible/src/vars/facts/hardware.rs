//! Facts of processors, memory and mounts. What varies all the time, such as free memory, is left out.

use std::collections::BTreeSet;

use minijinja::Value;

use super::{Facts, Group, Sections, facts};
use crate::vars::map;

pub static HARDWARE: Group = Group {
    names: "memtotal_mb swaptotal_mb memory_mb processor_count processor_cores processor_threads_per_core processor_vcpus \
        processor_nproc mounts virtualization_type virtualization_role virtualization_tech_guest virtualization_tech_host \
        system_vendor product_name is_chroot",
    script: r#"s memory; grep Total /proc/meminfo
s processors; grep '^processor\|^physical id\|^cpu cores\|^siblings' /proc/cpuinfo
s nproc; nproc
s mounts; grep '^/\|^[^ ]*:/' /proc/mounts
s sizes; df -kPl | awk '{ print $6 "=" $2 }'
s virtual; systemd-detect-virt || { [ -e /.dockerenv ] && echo docker; }
s vendor; cat /sys/class/dmi/id/sys_vendor
s product; cat /sys/class/dmi/id/product_name
"#,
    read,
    changes: true,
};

fn read(found: &Sections) -> Facts {
    let number = |text: &str| text.split(' ').next().and_then(|it| it.parse::<i64>().ok());
    let megabytes =
        |key| Value::from(found.field("memory", key, ':').and_then(number).unwrap_or(0) / 1024);
    let lines =
        |key: &'static str| found.get("processors").lines().filter(move |it| it.starts_with(key));
    let (threads, sockets) =
        (lines("processor").count(), BTreeSet::from_iter(lines("physical id")).len());
    let per_socket = |key| found.field("processors", key, ':').and_then(number).unwrap_or(1).max(1);
    let or_unknown =
        |name| Value::from(Some(found.get(name)).filter(|it| !it.is_empty()).unwrap_or("NA"));
    let technology = found.get("virtual").lines().rfind(|it| *it != "none").map(|it| match it {
        "qemu" | "amazon" | "google" => "kvm",
        "oracle" => "virtualbox",
        "vmware" => "VMware",
        "microsoft" => "VirtualPC",
        "container-other" => "container",
        other => other,
    });
    let mount = |line: &str| {
        let [device, path, kind, options, ..] = Vec::from_iter(line.split(' '))[..] else {
            return None;
        };
        let size = found.field("sizes", path, '=').and_then(number).unwrap_or(0) * 1024;
        Some(map([
            ("mount", path.replace("\\040", " ").into()),
            ("device", device.into()),
            ("fstype", kind.into()),
            ("options", options.into()),
            ("size_total", size.into()),
        ]))
    };
    facts([
        ("memtotal_mb", megabytes("MemTotal")),
        ("swaptotal_mb", megabytes("SwapTotal")),
        (
            "memory_mb",
            map([
                ("real", map([("total", megabytes("MemTotal"))])),
                ("swap", map([("total", megabytes("SwapTotal"))])),
            ]),
        ),
        ("processor_count", if sockets == 0 { threads } else { sockets }.into()),
        ("processor_cores", per_socket("cpu cores").into()),
        (
            "processor_threads_per_core",
            (per_socket("siblings") / per_socket("cpu cores")).max(1).into(),
        ),
        ("processor_vcpus", threads.into()),
        ("processor_nproc", number(found.get("nproc")).into()),
        ("mounts", found.get("mounts").lines().filter_map(mount).collect()),
        ("virtualization_type", technology.unwrap_or("NA").into()),
        ("virtualization_role", technology.map_or("NA", |_| "guest").into()),
        ("virtualization_tech_guest", technology.into_iter().collect()),
        ("virtualization_tech_host", Vec::<Value>::new().into()),
        ("system_vendor", or_unknown("vendor")),
        ("product_name", or_unknown("product")),
        ("is_chroot", false.into()),
    ])
}
