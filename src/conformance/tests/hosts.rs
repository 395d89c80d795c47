//! The devices that these tests run on.

use crate::Device;
use crate::catalogue::CATALOGUE;
use crate::conformance::subject::{Subject, devices};

/// The CPU under each image that it has the instructions for.
pub(super) fn hosts() -> Vec<Subject> {
    let usable = devices(Some("host")).unwrap().into_iter().flatten();
    let hosts: Vec<_> = usable.map(|device| Subject::new(device, false).unwrap()).collect();
    let best = Device::host().image(CATALOGUE).unwrap().target;
    assert!(hosts.iter().any(|host| host.images[0].1.target == best));
    hosts
}
