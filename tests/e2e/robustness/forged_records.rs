//! A record that is damaged or forged costs `vkpick ps` little. This is the release build.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use vkpick::core::record::{DeviceRecord, InstanceRecord, Record, format};

use crate::world::release::*;
use crate::world::running::*;
use crate::world::*;

fn forged(instance: InstanceRecord) -> Vec<u8> {
    format::encode(&mut Record {
        instances: vec![instance],
    })
}

fn with_used_gpus(count: usize, name: &str) -> InstanceRecord {
    let gpu = |index| DeviceRecord {
        index: Some(index),
        name: name.to_owned(),
        usage: Some(Vec::new()),
        ..DeviceRecord::default()
    };
    InstanceRecord {
        gpus: (0..count).map(gpu).collect(),
        ..InstanceRecord::default()
    }
}

#[test]
fn a_torn_huge_newer_or_forged_record_costs_only_its_row() {
    const VERSION_AT: u64 = 8;
    const LENGTH_AT: u64 = 12;
    const BODY_AT: u64 = 24;
    let many_remarks = InstanceRecord {
        remarks: (0..30_000).map(|number| number.to_string()).collect(),
        ..InstanceRecord::default()
    };
    let cases = [
        (BODY_AT + 9, b"torn".to_vec(), "damaged"),
        (0, vec![0; 64], "damaged"),
        (LENGTH_AT, vec![0xff; 4], "damaged"),
        (VERSION_AT, vec![0xff; 4], "another release"),
        (0, format::with_header(&[0xff; 64]), "damaged"),
        (0, forged(with_used_gpus(8000, "")), "damaged"),
        (
            0,
            forged(with_used_gpus(1, &"x".repeat(200_000))),
            "damaged",
        ),
        (0, forged(many_remarks), "damaged"),
    ];
    for world in released_worlds(LAPTOP) {
        let (program, bystander) = (
            Held::start(&world, &[], takes(0)),
            Held::start(&world, &[], takes(1)),
        );
        let path = program.records().pop().unwrap();
        let (record, sound) = (
            File::options().write(true).open(&path).unwrap(),
            fs::read(&path).unwrap(),
        );
        for (offset, bytes, cause) in &cases {
            record.write_all_at(bytes, *offset).unwrap();
            program.has_no_record(&world, &[cause]);
            assert_eq!(bystander.row(&world)[0], iris_cell());
            record.write_all_at(&sound, 0).unwrap();
        }
        record.set_len(1 << 40).unwrap();
        assert_eq!(program.row(&world)[0], rtx_cell());
        // The program's next write to a shrunken file would kill it.
        assert!(record.set_len(0).is_err());
    }
}
