//! LU for complex numbers. Its statuses, its options and the order of its updates are those of real
//! LU. It is written on a [`Team`](crate::team::Team), since the schedules in `tile` hold reals.

mod equilibrate;
mod factor;
mod kernel;
mod measures;
mod solve;

pub(super) use kernel::kernels;
